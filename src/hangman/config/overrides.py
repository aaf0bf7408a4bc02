"""Making `key=value` arguments mean to Hydra what they meant to the person who typed them."""

import re
from collections.abc import Callable, Sequence

from hydra.core.override_parser.types import Quote, QuotedString

from hangman.errors import HangmanError
from hangman.storage.files import expand

# Hydra's grammar would reject these keys' values, or read them as numbers, lists or sweeps.
TEXT_KEYS = {"out", "resume", "init", "ckpt", "baseline", "guessers"}
TEXT_KEYS |= {"data.path", "data.test", "data.column", "data.encoding", "data.weights"}
TEXT_KEYS |= {"data.speller", "data.clues"}
LIST_KEYS = {"ckpt", "guessers"}
SWEPT_PATHS = {"data.path", "init"}  # a sweep splits them at commas, unless that file exists
LIST_ITEM = re.compile(r"""\s*('[^']*'|"[^"]*"|[^,]*[^,\s])\s*(?:,|$)""")
BUDGETS = {"trainer.max_time", "trainer.max_steps"}
GROUPS = {"model", "model/encoder", "optimizer", "logger", "experiment"}
OUT_ALIASES = {"hydra.run.dir", "hydra.sweep.dir"}
# After `${`, a resolver or one of our keys. Any other `${` in a path is a part of its name.
INTERPOLATED = r"[\w.]+:|\w+\.[\w.]+\}|(?:seed|out|init|lives|games|secrets)\}"


def key_of(argument: str) -> str:
    return argument.partition("=")[0].lstrip("+~")


def prepare(
    arguments: Sequence[str], is_group: Callable[[str], bool], sweep: bool = False
) -> list[str]:
    """Quote text, and let one budget clear the other's default."""
    budgets = {key_of(a) for a in arguments if not a.endswith("=null")} & BUDGETS
    cleared = [f"{key}=null" for key in BUDGETS - budgets] if budgets else []
    return [*cleared, *(_prepare_one(argument, is_group, sweep) for argument in arguments)]


def _prepare_one(argument: str, is_group: Callable[[str], bool], sweep: bool) -> str:
    key, (typed, equals, value) = key_of(argument), argument.partition("=")
    if typed.startswith("~"):
        return argument
    if not equals or not value:
        raise HangmanError(f"Arguments take the form key=value, not {argument!r}. See --help.")
    key = "model/encoder" if key == "model.encoder" and value.isalpha() else key
    key = "out" if key in OUT_ALIASES else key
    if key in GROUPS:  # Hydra would crash on a null or a number, and merge a list
        is_name = not re.fullmatch(r"(?i)null|true|false|[\d.]+|[\[{].*", value)
        return f"{key}={value if is_name else _quoted(value)}"
    if key not in TEXT_KEYS or value == "null":
        # ++ sets a key whether or not it is there. Hydra refuses it for a group.
        return f"++{key}={value}" if typed.startswith("+") and not is_group(key) else argument
    if key == "guessers" or (key in LIST_KEYS and value[0] + value[-1] == "[]"):
        items = LIST_ITEM.findall(value.removeprefix("[").removesuffix("]"))
        return f"{key}=[{','.join(map(_quoted, items))}]"
    if sweep and key in SWEPT_PATHS and not expand(value).exists():
        items = LIST_ITEM.findall(value)
        return f"{key}={','.join(item if item == 'null' else _quoted(item) for item in items)}"
    return f"{key}={_quoted(value)}"


def _quoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return QuotedString(literal(text, INTERPOLATED), Quote.single).with_quotes()


def literal(text: str, but: str = "(?!)") -> str:
    """`text`, safe from OmegaConf's ${interpolation}, except where `but` matches after the ${."""

    def escape(match: re.Match[str]) -> str:
        live = re.match(but, text[match.end() :])
        return match[1] * 2 + ("${" if live else "\\${")

    return re.sub(r"(\\*)\$\{", escape, text)

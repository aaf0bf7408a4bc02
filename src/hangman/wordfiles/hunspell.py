"""The stems of a hunspell dictionary. Its affix rules are not expanded."""

import re

from hangman.wordfiles.cells import Entries

ENTRY = re.compile(r"(?P<stem>[^/\t]*?)(/(?P<flags>\S*).*|\t.*| \w\w:.*)?")


def is_dictionary(text: str) -> bool:
    return bool(re.match(r"\s*\d+\s", text))


def stems_in(text: str, affixes: str | None) -> Entries:
    """`affixes` is the .aff file, which names the flag of entries that are misspellings."""
    lines = [line for line in text.lstrip().splitlines()[1:] if line and line[0] not in "#\t "]
    entries = [match for line in lines if (match := ENTRY.fullmatch(line))]
    forbidden = _forbidden(affixes or "", {entry["flags"] or "" for entry in entries})
    misspelt = {entry["stem"] for entry in entries if entry["flags"] in forbidden}
    stems = "\n".join(entry["stem"] for entry in entries if entry["stem"] not in misspelt)
    # Dutch keeps ij as the one character ĳ, and converts it on the way out.
    for inner, shown in re.findall(r"^OCONV[ \t]+(\S+)[ \t]+(\S+)", affixes or "", re.MULTILINE):
        stems = stems.replace(inner, shown) if len(shown) <= 3 * len(inner) else stems
    doubts = []
    if affixes is None and any(entry["flags"] for entry in entries):
        doubts = ["no .aff file stands beside it, so any misspellings that it marks are kept."]
    texts, skipped = stems.split("\n"), sorted(misspelt)
    return Entries(texts, column="the stems", skipped=skipped, doubts=doubts, vouched=True)


def _forbidden(affixes: str, written: set[str]) -> set[str]:
    """Those of the `written` sets of flags that hold FORBIDDENWORD's."""

    def values(key: str) -> list[str]:
        return re.findall(rf"^{key}[ \t]+(\S+)", affixes, re.MULTILINE)

    aliases = {str(number): flags for number, flags in enumerate(values("AF"))}  # 0 is their count
    one_flag = {"long": "..", "num": r"\d+"}.get("".join(values("FLAG")), ".")
    marks = set(values("FORBIDDENWORD"))
    return {
        flags for flags in written if marks & {*re.findall(one_flag, aliases.get(flags, flags))}
    }

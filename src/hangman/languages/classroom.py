"""The secrets that we deal: a classroom list in nine languages, and pictured things in all.

No guesser reads the classroom lists, so a race against one is fair.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hangman.errors import HangmanError
from hangman.words.alphabet import base_letter, normalise

CLASSROOM = Path(__file__).with_name("classroom_lists")
PICTURED = Path(__file__).with_name("pictured")  # data/build_pictured.py writes these
SHORTEST_TOPIC = 3  # letters of a topic's name that may stand for it


@dataclass(frozen=True)
class Topic:
    name: str  # in the list's language
    english: str
    secrets: tuple[str, ...]


def classroom_languages() -> list[str]:
    return sorted(path.stem for path in CLASSROOM.glob("*.toml"))


@cache
def classroom_topics(code: str) -> tuple[Topic, ...]:
    """The topics of a language's classroom list. There are none where it has no list."""
    if code not in classroom_languages():
        return ()
    return tuple(
        Topic(topic["name"], english, tuple(topic["secrets"].split()))
        for english, topic in _read(CLASSROOM, code).items()
    )


def find_topic(code: str, name: str) -> Topic:
    """By its own name or its English one, or the start of either. Case and accents are ignored."""
    if not (topics := classroom_topics(code)):
        raise HangmanError(f"Only these languages have topics: {', '.join(classroom_languages())}.")
    wanted = _plain(name)
    found = [t for t in topics if _plain(t.name).startswith(wanted) or t.english.startswith(wanted)]
    if len(found) == 1 and len(wanted) >= SHORTEST_TOPIC:
        return found[0]
    names = (
        t.english if t.name.lower() == t.english else f"{t.name} ({t.english})" for t in topics
    )
    raise HangmanError(f"There is no topic {name!r:.40}. These work: {', '.join(names)}.")


def pictured_secrets(code: str) -> list[str]:
    """Common base forms for harmless things that emoji show. A rule chose them, unread."""
    return _read(PICTURED, code)["secrets"].split()


def pictured_words(code: str) -> list[str]:
    """Every word for a thing that an emoji shows, fit for a class or not."""
    return " ".join(_read(PICTURED, code).values()).split()


def _read(folder: Path, code: str) -> dict:
    return tomllib.loads((folder / f"{code}.toml").read_text("utf-8"))


def _plain(text: str) -> str:
    return "".join(map(base_letter, normalise(text.strip())))

"""The classroom lists: everyday secrets by topic, in nine languages.

No guesser reads them, so a race against one is fair.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import base_letter, normalise

FOLDER = Path(__file__).with_name("classroom_lists")
SHORTEST_TOPIC = 3  # letters of a topic's name that may stand for it


@dataclass(frozen=True)
class Topic:
    name: str  # in the list's language
    english: str
    secrets: tuple[str, ...]


def classroom_languages() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@cache
def classroom_topics(code: str) -> tuple[Topic, ...]:
    """The topics of a language's classroom list. There are none where it has no list."""
    if code not in classroom_languages():
        return ()
    topics = tomllib.loads((FOLDER / f"{code}.toml").read_text("utf-8"))
    return tuple(
        Topic(topic["name"], english, tuple(topic["secrets"].split()))
        for english, topic in topics.items()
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


def _plain(text: str) -> str:
    return "".join(map(base_letter, normalise(text.strip())))

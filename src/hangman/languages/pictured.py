"""Each language's words for the things that emoji show. data/build_pictured.py writes the lists."""

import tomllib
from pathlib import Path

FOLDER = Path(__file__).with_name("pictured_lists")


def path_of(code: str) -> Path:
    return FOLDER / f"{code}.toml"


def secrets(code: str) -> list[str]:
    """Common base forms for harmless things. A rule chose them, and nobody has checked them."""
    return _read(code, "secrets")


def things(code: str) -> list[str]:
    """All the words, fit for a class or not."""
    return _read(code, "secrets") + _read(code, "others")


def nature(code: str) -> list[str]:
    """The words for animals, plants and food."""
    return _read(code, "nature")


def _read(code: str, name: str) -> list[str]:
    return tomllib.loads(path_of(code).read_text("utf-8"))[name].split()

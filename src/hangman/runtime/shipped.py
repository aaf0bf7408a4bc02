"""The files that come with the package: inside it in a wheel, at the top level in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]

VERSION = "0.3.0"
CONFIGS = _ROOT / "configs"
ENGLISH_WORDS = _ROOT / "data" / "english.txt"
# The English list's `WordList.digest`, to compare with a model's without reading the list.
ENGLISH_DIGEST = "419b8b7f4c21a27f06509cbd1bc8ac8d6c96377ef33f8e82ea2319e292304a6a"
# The digest of the Trexquant challenge's words_250000_train.txt, which does not ship.
CHALLENGE_DIGEST = "ee233f5cb1c4d3c78e3cc5203af84ff8c8f4a88261c2158201d4121e566b1dd5"
MODEL_OF_LIST = {ENGLISH_DIGEST: "english", CHALLENGE_DIGEST: "challenge"}
MODELS = {
    name: _ROOT / "checkpoints" / f"{name}.safetensors"
    for name in ("english", "challenge", "plain")
}


def default_model(digest: str) -> str:
    """Return the default model for a list's digest. The challenge forbids the English model."""
    return "challenge" if digest == CHALLENGE_DIGEST else "english"

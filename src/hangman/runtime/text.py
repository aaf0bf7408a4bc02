"""Escape users' text for reports. A graded program's process imports this, so keep it light."""

import unicodedata


def printable(text: str) -> str:
    """Escape unprintable characters, for a terminal, a chart or a spreadsheet."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text
    )

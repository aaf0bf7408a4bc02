"""Users' text as a name in a report. An entrant's process imports this, so it must stay light."""

import unicodedata


def printable(text: str) -> str:
    """With control characters spelt out, for a terminal, a chart or a spreadsheet."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text
    )

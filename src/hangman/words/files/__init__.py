"""Reads word lists in many file formats. docs/word-lists.md has the rules for users."""

"""Reading the word lists that people keep. docs/word-lists.md has the rules for users."""

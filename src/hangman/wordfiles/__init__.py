"""Reading the word lists that people keep."""

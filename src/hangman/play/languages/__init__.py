"""The supported languages, and the words that people pick as secrets in each."""

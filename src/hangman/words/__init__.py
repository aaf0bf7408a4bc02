"""Alphabets, word lists and their train, validation and test splits."""

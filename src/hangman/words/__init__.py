"""Alphabets, a list of words, and its split."""

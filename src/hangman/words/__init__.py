"""Letters, word lists, their stable split, and the files that they come in."""

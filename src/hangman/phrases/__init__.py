"""Boards of several words."""

"""Dictation: one press of a key becomes one text."""

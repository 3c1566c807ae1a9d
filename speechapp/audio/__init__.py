"""Samples in, from files and microphones."""

SAMPLE_RATE = 16_000  # of everything past this package

"""Samples in, from files and microphones."""

SAMPLE_RATE = 16_000  # of everything past this package
MIN_RATE, MAX_RATE = 1_000, 768_000  # of what comes in
MAX_CHANNELS = 64

"""Transcripts made by rule, with no model."""

from speechapp import Segment, Word


def said(text: str, start: float = 0.0, pace: float = 0.3, speaker: str | None = None) -> Segment:
    words = text.split(" ")
    return Segment(
        tuple(Word(f" {word}", start + i * pace, start + (i + 0.8) * pace, 0.9) for i, word in enumerate(words)),
        speaker,
    )

"""Transcripts out, and back in."""

"""Whisper: an encoder of 30-second windows, and a decoder that writes their text a token at a time."""

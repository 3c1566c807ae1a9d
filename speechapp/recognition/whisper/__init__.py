"""Whisper as a speech model: a hundred languages, and translation into English."""

"""Dictation's contact with the desktop: the hotkey, typing, pasting, notifications and the control channel."""

"""Whole runs, live or batch, with no terminal in sight."""

"""A live run, from capture to the saved text, and the runs of the past."""

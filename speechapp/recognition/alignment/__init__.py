"""Times for a text that the user already has. `aligner` is the way in."""

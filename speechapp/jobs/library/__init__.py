"""A folder of recordings as a whole: what it holds, and searching it."""

"""What is known of each language: its code, its script and its rules as data, and how to tell it from a text."""

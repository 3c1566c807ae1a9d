"""From samples to segments."""

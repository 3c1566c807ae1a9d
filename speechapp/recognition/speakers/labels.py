"""What a voice that has no name is called."""


def speaker_name(number: int) -> str:
    """Counted from 0."""
    return f"Speaker {number + 1}"

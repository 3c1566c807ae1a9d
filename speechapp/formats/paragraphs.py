"""Groups segments into paragraphs."""

from speechapp.formats.breaks import ends_sentence, milliseconds
from speechapp.transcript import Segment

LONG_PAUSE_MS = 2000  # ends even the shortest paragraph, after a sentence
BROKEN_OFF_MS = 5000  # ends one in mid-sentence
FULL_CHARACTERS = 700  # the pause that is needed shrinks as a paragraph grows, to nothing at this length


class Paragraphs:
    """Turns segments into running text one at a time, so that it can be printed while the rest is transcribed."""

    def __init__(self) -> None:
        self._last: Segment | None = None
        self._length = 0

    def add(self, segment: Segment) -> str:
        """The segment's text, after whatever parts it from the one before."""
        last, self._last = self._last, segment
        if last and not self._breaks_between(last, segment):
            self._length += len(segment.text)
            joined = last.text.endswith("\n") or segment.text.startswith("\n")
            return segment.text if joined else f" {segment.text}"
        self._length = len(segment.text)
        label = f"{segment.speaker}: " if segment.speaker else ""
        return ("\n\n" if last else "") + label + segment.text

    def close(self) -> str:
        return "\n" if self._last else ""

    def _breaks_between(self, last: Segment, following: Segment) -> bool:
        pause = milliseconds(following.start) - milliseconds(last.end)
        if last.speaker != following.speaker:
            return True
        if last.text.endswith("\n") or following.text.startswith("\n"):
            return False  # the speaker dictated a break
        if ends_sentence(last.text):
            return pause >= LONG_PAUSE_MS * (1 - self._length / FULL_CHARACTERS)
        return pause >= BROKEN_OFF_MS * (1 - self._length / (2 * FULL_CHARACTERS))

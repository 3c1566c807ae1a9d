"""Listening to a transcript's words: where the playing starts and stops."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from speechapp.transcript import Segment, Subtitle, Word

if TYPE_CHECKING:
    from speechapp.audio.player import Player

ONSET = 0.04  # a word's sound starts a little before its first letter is scored
SPEEDS = (0.5, 0.6, 0.75, 0.9, 1.0, 1.1, 1.25, 1.5, 1.75, 2.0)
BACK_SECONDS = 3.0
EDGE = 1.0  # seconds at a cue's start or end
BEFORE_UNSURE, AFTER_UNSURE = 1.5, 1.0  # enough of the sentence to make out the word


class Listening:
    def __init__(self, audio: Path | None, track: int | None = None, why_none: str = "") -> None:
        self.audio, self.speed = audio, 1.0
        self._end: float | None = None
        self.track, self._why_none = track, why_none
        self._player: Player | None = None
        self._loading = threading.Thread(target=self._load, name="player", daemon=True)

    def start(self) -> None:
        """Begin to read the audio. The decoders take a while to import, so the text is shown first."""
        self._loading.start()

    def _load(self) -> None:
        if self.audio:
            from speechapp.audio.player import Player

            self._player = Player(self.audio, self.track)

    @property
    def problem(self) -> str:
        return self._player.problem if self._player else "" if self.audio else f"No audio: {self._why_none}"

    @property
    def is_excerpt(self) -> bool:
        """What is playing stops by itself, and the cursor stays where it is."""
        return self._end is not None

    @property
    def waiting(self) -> bool:
        """The audio has not yet been read as far as the place to play."""
        return bool(self._player and self._player.waiting)

    def position(self) -> float | None:
        """The time that is being heard, allowing for the onset, or None if nothing is playing."""
        heard = self._player.position() if self._player else None
        return None if heard is None else heard + ONSET + 1e-6

    def play_from(self, seconds: float) -> None:
        self._play(seconds - ONSET, None)

    def play_around(self, word: Word) -> None:
        self._play(word.start - BEFORE_UNSURE, word.end + AFTER_UNSURE)

    def play_segment(self, segment: Segment) -> None:
        self._play(segment.start - ONSET, segment.end + AFTER_UNSURE / 2)

    def go_back(self, word: Word) -> float:
        """From what is being heard, or else from this word. Returns the time that it goes back to."""
        position = self.position()
        self.play_from(earlier := (word.start if position is None else position) - BACK_SECONDS)
        return earlier

    def change_speed(self, steps: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]
        if (position := self.position()) is not None:
            self._play(position - ONSET, self._end)

    def play_cue_edge(self, cue: Subtitle, at_end: bool) -> None:
        """Just what the cue covers, so that one hears whether a word is cut."""
        start, end = (
            (max(cue.start, cue.end - EDGE), cue.end) if at_end else (cue.start, min(cue.end, cue.start + EDGE))
        )
        self._play(start, end)

    def pause(self) -> None:
        if self._player:
            self._player.pause()

    def close(self) -> None:
        if player := self._loaded():
            player.close()

    def _play(self, start: float, end: float | None) -> None:
        self._end = end
        if player := self._loaded():
            player.play(start, end, self.speed)

    def _loaded(self) -> "Player | None":
        if self._loading.is_alive():
            self._loading.join()
        return self._player

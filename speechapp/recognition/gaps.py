"""Speech that was left out because no model at hand knows its language, and how the user is told."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from speechapp.audio import SAMPLE_RATE
from speechapp.times import clock

MOST_LISTED = 5


class Gap(NamedTuple):
    start: int  # in samples from the start of the stream
    end: int
    model: str  # that lacks the language
    failure: str | None  # why Whisper could not be had. None if the user named the model, so that Whisper was not tried

    @property
    def cause(self) -> str:
        if self.failure:
            return f"in a language that needs Whisper ({self.failure})"
        return f"in a language that {self.model} does not know (use --model auto, or name the language with --language)"


@runtime_checkable
class LeavesGaps(Protocol):
    """A session that may leave speech out."""

    @property
    def gaps(self) -> tuple[Gap, ...]: ...


def with_gap(gaps: tuple[Gap, ...], gap: Gap, joined: bool) -> tuple[Gap, ...]:
    """`joined` says that no words were kept since the last gap."""
    return (*gaps[:-1], gaps[-1]._replace(end=gap.end)) if gaps and joined else (*gaps, gap)


def live_warning(gap: Gap) -> str:
    return f"from {clock(gap.start / SAMPLE_RATE)}, speech is left out: it is {gap.cause}"


def gaps_warning(gaps: Sequence[Gap], start: float) -> str:
    """For a recording that was heard from `start` seconds on."""
    spans = [
        f"{clock(start + gap.start / SAMPLE_RATE)}–{clock(start + gap.end / SAMPLE_RATE + 0.9)}"
        for gap in sorted(gaps, key=lambda gap: gap.start)
    ]
    more = f" and {len(spans) - MOST_LISTED} more places" * (len(spans) > MOST_LISTED)
    return f"the speech at {', '.join(spans[:MOST_LISTED])}{more} is left out: it is {gaps[-1].cause}"

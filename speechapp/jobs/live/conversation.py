"""All of a run's devices as one text: samples in, records and partials out. It has no thread and touches no disk.

A final goes from its device's stream, past the test for echo, to wait until no device can still give an earlier one.
Then it gets its speaker's label, and its dictated commands are obeyed. With one device, nothing waits.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.audio.recent import RecentAudio
from speechapp.formats.runs import Gap, Party, Record, Scratch, Speaker
from speechapp.jobs.live import echo
from speechapp.jobs.live.backlog import Break
from speechapp.jobs.live.events import Hearing, Notice, Partial
from speechapp.jobs.live.language import LanguageWatch
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.parties import ME
from speechapp.jobs.live.run_text import RunText
from speechapp.jobs.live.transcriber import LiveTranscriber
from speechapp.recognition.options import with_command_hints
from speechapp.recognition.speakers.store import names_in_use
from speechapp.text.dictation import Dictation
from speechapp.text.replacements import Replacements
from speechapp.transcript import Segment, Word

if TYPE_CHECKING:
    from speechapp import Recognizer

CONTEXT_SECONDS = 1.0  # heard again in a recovery, so that the end of the last saved word is not taken for a new one
ECHO_SECONDS = echo.MOST_DELAY + echo.MARGIN  # how far before a word the test for echo looks

Output = Record | Partial | Notice


class Input(NamedTuple):
    position: int  # in samples on the run's clock. It may leap over a gap
    party: int
    item: Samples | Gap | Break  # at the last two the party's audio stops, for now or for good


class Side:
    """One party's stream, and its finals on their way out. Times are on the run's clock."""

    def __init__(self, party: Party, recognizer: "Recognizer", options: LiveOptions, saved: Sequence[Record]) -> None:
        decoding = replace(options.decoding, speakers=None) if party.label == ME else options.decoding
        dictating = options.dictation and not party.is_playback  # the other end of a call gives no commands
        stream = recognizer.open_stream(with_command_hints(decoding) if dictating else decoding)
        written = RunText(saved).transcript.segments
        self.party = party
        self._replacements = Replacements(decoding.replacements)  # for labels; the stream does the words
        self.transcriber = LiveTranscriber(stream, recognizer.threads)
        self.dictation = Dictation(not decoding.verbatim, written) if dictating else None
        self.saved_until = max((each.end for each in saved if isinstance(each, Segment | Scratch)), default=0.0)
        self.audio = RecentAudio()
        self.recent_words = deque(word for segment in written for word in segment.words if party.is_playback)
        self.unjudged: deque[Segment] = deque()  # finals that wait for the test for echo
        self.waiting: deque[Segment] = deque()  # finals that wait for their turn
        self.sounds_like: dict[Side, list[bool]] = {}  # which words of the first unjudged final match each playback
        self.has_changed = False  # since its partial was last made up
        self.shown: Segment | None = None  # its last partial
        self.position = 0  # where its audio has reached
        self.is_silent = False  # its audio has stopped, so no one waits for it
        self._offset = 0.0  # of the run's clock from the stream's, which leaves out the gaps
        self._stream_position = 0
        self._labels = {name: name for name in names_in_use(decoding)}  # the run's for each of the stream's
        self._warned = 0  # how many of the stream's warnings have been passed on
        self._used_labels = {segment.speaker for segment in written}

    @property
    def stream_settled(self) -> float:
        return math.inf if self.is_silent else self.transcriber.stream.settled_seconds + self._offset

    @property
    def settled(self) -> float:
        """No final that has yet to reach `waiting` starts before this."""
        return self.unjudged[0].start if self.unjudged else self.stream_settled

    @property
    def resume_position(self) -> int:
        return max(round((self.saved_until - CONTEXT_SECONDS) * SAMPLE_RATE), 0)

    def feed(self, position: int, samples: Samples) -> None:
        self.position, self.is_silent = position + len(samples), False
        skipped = max(self.resume_position - position, 0)
        if skipped >= len(samples):
            return
        if position + skipped != self._stream_position:
            self.collect(self.transcriber.flush())
            self._offset = (position + skipped) / SAMPLE_RATE - self.transcriber.stream.seconds
        self._stream_position = self.position
        self.collect(self.transcriber.feed(samples[skipped:]))

    def collect(self, events: Iterable[Segment | Partial]) -> None:
        for event in events:
            self.has_changed = True
            if isinstance(event, Segment) and (words := self.unsaved_words(event)):
                self.unjudged.append(replace(event, words=words))
                self.recent_words.extend(words if self.party.is_playback else ())

    def new_warnings(self) -> Sequence[str]:
        new = self.transcriber.stream.warnings[self._warned :]
        self._warned += len(new)
        return new

    def unsaved_words(self, segment: Segment) -> tuple[Word, ...]:
        words = (replace(word, start=word.start + self._offset, end=word.end + self._offset) for word in segment.words)
        return tuple(word for word in words if not self.saved_until or (word.start + word.end) / 2 > self.saved_until)

    def labelled(self, segment: Segment) -> Segment:
        """Strangers are numbered after any that were saved: a new stream cannot know that it has heard one before."""
        if segment.speaker is None:
            return replace(segment, speaker=self.party.label)
        if segment.speaker not in self._labels:
            numbered = (f"{self.party.label or 'Speaker'} {number}" for number in itertools.count(1))
            self._labels[segment.speaker] = next(label for label in numbered if label not in self._used_labels)
            self._used_labels.add(self._labels[segment.speaker])
        return replace(segment, speaker=self._replacements.name(self._labels[segment.speaker]))

    def forget_before(self, seconds: float) -> None:
        self.audio.forget_before(round(seconds * SAMPLE_RATE))
        while self.recent_words and self.recent_words[0].end < seconds:
            self.recent_words.popleft()


class Conversation:
    """Parties are named by their index. Call it from one thread at a time."""

    def __init__(
        self, recognizer: "Recognizer", options: LiveOptions, parties: Sequence[Party], saved: Iterable[Record] = ()
    ) -> None:
        """`saved` is what a killed run had written. Words that it has are not given again."""
        self._party_of = {party.label: index for index, party in enumerate(parties)}  # by a speaker's label
        spoken: list[list[Record]] = [[] for _ in parties]
        for record in saved:
            if isinstance(record, Speaker):
                self._party_of[record.label] = record.party
            elif isinstance(record, Segment | Scratch):
                spoken[self._party_of.get(record.speaker, 0)].append(record)
        self.sides = [Side(party, recognizer, options, own) for party, own in zip(parties, spoken, strict=True)]
        self._language = LanguageWatch(options.decoding, recognizer.languages)
        self._recognizer, self._decoding = recognizer, options.decoding
        only_language = recognizer.languages[0] if len(recognizer.languages) == 1 else None
        self.hearing = Hearing(recognizer.model_for(options.decoding), options.decoding.language or only_language)
        self._playback = [side for side in self.sides if side.party.is_playback]

    @property
    def hearing_speech(self) -> bool:
        return any(side.transcriber.stream.hearing_speech and not side.is_silent for side in self.sides)

    @property
    def too_slow(self) -> bool:
        return sum(side.transcriber.load for side in self.sides if not side.is_silent) > 1

    @property
    def settled(self) -> float:
        """Every word before this time has been given out."""
        return min(side.waiting[0].start if side.waiting else side.settled for side in self.sides)

    def take(self, given: Input) -> list[Output]:
        position, party, item = given
        side = self.sides[party]
        if isinstance(item, Gap | Break):
            side.collect(side.transcriber.flush())
            side.is_silent = True
            return [*self._advance(), *([item] if isinstance(item, Gap) else [])]
        if self._playback:
            side.audio.add(position, item)
        side.feed(position, item)
        self._language.sound_seconds += self.hearing_speech * len(item) / SAMPLE_RATE / len(self.sides)
        return [*self._advance(), *self._language.warning()]

    def forget_speed(self) -> None:
        for side in self.sides:
            side.transcriber.forget_speed()

    def finish(self) -> list[Output]:
        """After each party's last break."""
        return [*self._language.warning(at_end=True)]

    def guess(self, starved: bool = False) -> list[Output]:
        """Make the partials that are due."""
        for side in self.sides:
            side.collect(() if side.is_silent else side.transcriber.guess(starved))
        return self._advance()

    def _advance(self) -> list[Output]:
        for side in self.sides:
            self._judge(side)
        outputs: list[Output] = []
        while queued := [side for side in self.sides if side.waiting]:
            side = min(queued, key=lambda side: side.waiting[0].start)
            if any(other.settled < side.waiting[0].start for other in self.sides if other is not side):
                break
            outputs += self._release(side)
        outputs += [Notice(warning) for side in self.sides for warning in side.new_warnings()]
        outputs += [partial for side in self.sides if side.has_changed for partial in self._show(side)]
        if (settled := self.settled) < math.inf:
            for side in self.sides:
                side.forget_before(settled - ECHO_SECONDS)
        return outputs

    def _judge(self, side: Side) -> None:
        """Move finals to `waiting`, less their echoes, as soon as those are known."""
        while side.unjudged and (echoes := self._echoes(side, side.unjudged[0])) is not None:
            side.waiting.extend(_without(side.unjudged.popleft(), echoes))
            side.sounds_like.clear()

    def _echoes(self, side: Side, segment: Segment) -> list[bool] | None:
        """None if it is too soon to say. A word counts as an echo only where the playback has words of its own."""
        echoes = [False] * len(segment.words)
        for source in () if side.party.is_playback else self._playback:
            if not source.is_silent and source.position / SAMPLE_RATE < segment.end - echo.LEAST_DELAY:
                return None
            if source not in side.sounds_like:
                side.sounds_like[source] = echo.find_echoes(segment.words, side.audio, source.audio)
            for index in itertools.compress(itertools.count(), side.sounds_like[source]):
                word = segment.words[index]
                first, last = word.start - ECHO_SECONDS, word.end - echo.LEAST_DELAY
                if any(first < played.end and played.start < last for played in source.recent_words):
                    echoes[index] = True
                elif source.stream_settled < last:
                    return None
        return echoes

    def _release(self, side: Side) -> list[Output]:
        segment, side.has_changed = side.labelled(side.waiting.popleft()), True
        steps = side.dictation.final(segment) if side.dictation else [segment]
        outputs: list[Output] = [
            step
            if isinstance(step, Segment)
            else Scratch(step.command.start, step.command.end, step.since, step.command.speaker)
            for step in steps
        ]
        self._language.add(segment)
        if segment.language not in (None, self.hearing.language):
            as_spoken = replace(self._decoding, language=self._decoding.language or segment.language)
            self.hearing = Hearing(self._recognizer.model_for(as_spoken), segment.language)
        if len(self.sides) > 1 and self._party_of.get(segment.speaker) != (party := self.sides.index(side)):
            self._party_of[segment.speaker] = party
            outputs.insert(0, Speaker(str(segment.speaker), party))
        if outputs and side.party.label is None:
            side.shown = None  # with one device, a final itself replaces the partial
        return outputs

    def _show(self, side: Side) -> list[Partial]:
        """The party's partial, if it has changed: its finals that still wait, and then the stream's guess."""
        guess, side.has_changed = side.transcriber.partial, False
        unjudged = [word for segment in side.unjudged for word in segment.words]
        unjudged += side.unsaved_words(guess) if guess else ()
        for source in () if side.party.is_playback else self._playback:
            echoes = echo.find_echoes(unjudged, side.audio, source.audio) if unjudged else []
            unjudged = [word for word, is_echo in zip(unjudged, echoes, strict=True) if not is_echo]
        words = (*(word for segment in side.waiting for word in segment.words), *unjudged)
        partial = Segment(words, side.party.label) if words else None
        if partial and side.dictation:
            partial = side.dictation.partial(partial)
        changed, side.shown = partial != side.shown, partial
        return [Partial(partial, side.position / SAMPLE_RATE, side.party.label)] if changed else []


def _without(segment: Segment, echoes: Sequence[bool]) -> list[Segment]:
    """The stretches of a segment between its echoes."""
    pieces = []
    for is_echo, group in itertools.groupby(zip(segment.words, echoes, strict=True), key=lambda pair: pair[1]):
        first, *rest = (word for word, _ in group)
        if first is not segment.words[0] and segment.text[0].isupper() and first.word.islower():
            first = replace(first, word=" " + first.word.lstrip().capitalize())
        if not is_echo:
            pieces.append(replace(segment, words=(first, *rest)))
    return pieces

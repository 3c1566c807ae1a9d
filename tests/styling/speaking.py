"""Heard words from a script, in which a number stands for a pause of so many seconds."""

from itertools import groupby

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.scheduler import Scheduler
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Segmenter
from speechapp.text.words import HeardWord

TURN = Scheduler().turn()  # these tests have the engine to themselves


def samples(seconds):
    return round(seconds * SAMPLE_RATE)


def say(script):
    words, now = [], 0
    for item in script.split():
        if item[0].isdigit():
            now += samples(float(item))
        else:
            text, _, spelling = item.partition("=")
            end = now + samples(0.06 * len(text))
            words.append(HeardWord(text, now, end, (0.99,) * len(text), spelling or None))
            now = end + samples(0.06)
    return words


def calls(words, window=12, silence=0.0):
    """As a stream makes them: a window closes when it is full or 0.5 s into a pause, then the clock ticks on."""
    batch = []
    for word, later in zip(words, [*words[1:], None], strict=True):
        batch.append(word)
        quiet_until = later.start if later else word.end + samples(silence)
        if len(batch) == window or not later or quiet_until >= word.end + samples(0.5):
            settled = min(quiet_until, word.end + samples(0.5))
            yield batch, settled
            batch = []
            for tick in range(settled + samples(0.1), quiet_until + 1, samples(0.1)):
                yield [], tick


def segmenter_with(punctuator, hints=()):
    """With no punctuator, the text is verbatim."""
    return Segmenter(DecodingOptions(hints, verbatim=not punctuator), ["en"], punctuator)


def finals(punctuator, words, **timing):
    """Each segment that closes without a flush, with the second at which it does."""
    segmenter = segmenter_with(punctuator)
    return [
        (s, settled / SAMPLE_RATE)
        for new, settled in calls(words, **timing)
        for s in segmenter.advance(new, settled, TURN)
    ]


def segments(punctuator, words, **timing):
    hints = (
        " ".join(word.spelling for word in run) for hinted, run in groupby(words, lambda w: bool(w.spelling)) if hinted
    )
    segmenter = segmenter_with(punctuator, tuple(hints))
    return [s for call in calls(words, **timing) for s in segmenter.advance(*call, TURN)] + segmenter.flush(TURN)


def written(punctuator, script, **timing):
    return " ".join(segment.text for segment in segments(punctuator, say(script), **timing))

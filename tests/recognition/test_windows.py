"""Windows and seams, with no model: a word is a burst of noise, and a perfect hearer reports the bursts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp.engine.scheduler import Priority
from speechapp.recognition.ctc.model import SIZES
from speechapp.recognition.endpointing import STEP, AudioStep, Endpointer
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.seams import Seam
from speechapp.recognition.transducer.model import LONG, SHORT
from speechapp.recognition.windows import PADDING, Window, WindowCutter
from speechapp.text.words import HeardWord
from tests.clips import RATE, samples_of

ERROR = 5120  # samples by which Parakeet's times may differ


def cut(samples, sizes):
    cutter, whole = WindowCutter(sizes), len(samples) // STEP * STEP
    closed = [cutter.add(step) for step in Endpointer().judge(samples[:whole], 0)]
    return [*filter(None, closed), *cutter.flush(AudioStep(whole, samples[whole:].tobytes()))]


def talk(seed, pauses):
    """Returns the samples, and where each word lies."""
    rng, parts, spans = np.random.default_rng(seed), [np.zeros(RATE // 2)], []
    for _ in range(150):
        start, length = sum(map(len, parts)), int(rng.integers(2000, 9000))
        spans.append((start, start + length))
        parts += [rng.normal(0, 0.1, length) * np.hanning(length) + 1e-6, np.zeros(round(rng.choice(pauses) * RATE))]
    return np.concatenate(parts[:-1]).astype(np.float32), spans


def hear(window, spans, drift):
    """Each word whose middle the window holds."""
    held = set(window.positions // STEP)
    return [
        HeardWord(f"w{number}", window.offset(start) + drift, window.offset(end) + drift, (1.0,))
        for number, (start, end) in enumerate(spans)
        if (start + end) // 2 // STEP in held
    ]


@settings(max_examples=30)
@given(
    seed=st.integers(0, 1000),
    sizes=st.sampled_from([SIZES, SHORT, LONG]),
    pauses=st.sampled_from([[0.01], [0.01, 0.05, 0.3], [0.01] * 9 + [0.7, 2.5, 8]]),
)
def test_every_word_comes_once_and_at_its_time_wherever_the_cuts_fall(seed, sizes, pauses):
    (samples, spans), seam, words = talk(seed, pauses), Seam(), []
    for index, window in enumerate(cut(samples, sizes)):
        assert len(window.samples) <= sizes.longest * STEP
        own, seam = seam.join(window, hear(window, spans, drift=(-1) ** index * 1000), ERROR)
        words += own
    assert [word.text for word in words] == [f"w{number}" for number in range(len(spans))]
    np.testing.assert_allclose([(word.start, word.end) for word in words], spans, atol=2 * STEP)


def test_a_long_window_is_cut_in_the_best_pause_and_leaves_out_silence():
    speech = np.tile(samples_of("no_pause")[RATE // 4 : -RATE // 4], 3)
    first, second = speech[: 12 * RATE], speech[: 11 * RATE]
    samples = np.concatenate([first, np.zeros(2 * RATE), second, np.zeros(RATE * 7 // 10), speech], dtype=np.float32)
    window = cut(samples, LONG)[0]
    assert 25 < window.positions[-1] / RATE < 25.8
    assert len(window.samples) / RATE < 24.9


def test_a_partial_in_speech_hears_silence_after_its_last_sample():
    speech, cutter = samples_of("no_pause")[: 2 * RATE], WindowCutter(SHORT)
    assert not any(map(cutter.add, Endpointer().judge(speech, 0)))
    window = cutter.draft(0, AudioStep(len(speech), b""))
    heard, padding = np.split(window.samples, [-PADDING * STEP])
    assert speech.tobytes().endswith(heard.tobytes()) and not np.ptp(padding) and window.stop == len(window.samples)


def test_silence_makes_no_window():
    assert cut(np.zeros(100 * RATE, np.float32), LONG) == []


def test_steps_are_judged_alike_in_any_blocks():
    samples, endpointer = samples_of("meeting")[: 90 * STEP], Endpointer()
    apart = [step for at in range(0, len(samples), STEP) for step in endpointer.judge(samples[at : at + STEP], at)]
    assert apart == Endpointer().judge(samples, 0)


def heard(script, start=0):
    items = [(item.rstrip(".,?"), item, start + 4800 * index) for index, item in enumerate(script.split())]
    return [HeardWord(text, at, at + 4000, (1.0,), mark=item[len(text) :]) for text, item, at in items]


def after(old, new, drift=0):
    """What a second window gives, when the first was cut after the words `old`."""
    count = len(old.split())
    earlier = heard(f"{old} {new}")
    window = replace(Window.of(np.zeros(5 * RATE)), first=4800 * count)
    seam = Seam(earlier[count - 1], tuple(earlier[count:]))
    return seam.join(window, heard(f"{old.rstrip('.')} {new}", drift), ERROR)[0]


@pytest.mark.parametrize("drift", range(-2560, 2561, 1280))
@pytest.mark.parametrize(("old", "new"), [("it is easily moulded and", "produced here"), ("no no", "no thanks")])
def test_a_seam_neither_loses_nor_doubles_a_word(old, new, drift):
    assert [word.text for word in after(old, new, drift)] == new.split()


def test_the_word_before_a_seam_gets_the_mark_that_it_has_with_what_follows():
    assert [word.mark_before for word in after("It is moulded and.", "produced here.")] == ["", None]


def test_windows_give_the_same_words_alone_and_in_a_batch_in_any_order(parakeet):
    model, windows = parakeet._models.first, cut(samples_of("meeting")[: 8 * RATE], SHORT)
    session = model.session(DecodingOptions())
    with parakeet._scheduler.turn(Priority.FILE) as turn:
        together = session.decode(model.encode(windows[::-1], turn)[::-1], turn)
        alone = [session.decode(model.encode([window], turn), turn)[0] for window in windows]
    assert len(windows) > 1
    assert together == alone

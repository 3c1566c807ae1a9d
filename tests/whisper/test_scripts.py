"""Whisper's tokens for scripts without spaces, or from right to left, all the way to the files and the search."""

import docx
import numpy as np
import pytest
import srt
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import speechapp
from speechapp.recognition.whisper.search import Batch
from speechapp.tui.search import search_pattern
from tests.clips import RATE, samples_of

SPEECH = samples_of("no_pause")[: 9 * RATE]


@pytest.mark.parametrize(
    ("language", "decoded", "written", "phrase"),
    [
        ("ja", "今日は東京に行きます。明日は、京都でコーヒーを飲みたいと思っています。", None, "コーヒー"),
        ("zh", "我們今天去北京, 明天再去上海看朋友。", "我们今天去北京，明天再去上海看朋友。", "上海"),
        ("th", " วันนี้อากาศดีมาก เราจะไปทะเล", None, "อากาศ"),
        ("ar", " ذهبنا إلى السوق صباحا، ثم عدنا إلى البيت.", None, "إلى السوق"),
    ],
    ids=["ja", "zh", "th", "ar"],
)
def test_text_keeps_its_own_spacing(whisper_tiny, monkeypatch, tmp_path, language, decoded, written, phrase):
    def dictated(batch, hypotheses):
        (each,), tokens = hypotheses, whisper_tiny._models.first._vocabulary.spelling(decoded)
        each.tokens, each.log_probabilities = tokens, [0.0] * (len(tokens) + 1)
        middles = np.linspace(0, each.frames, len(tokens) + 1)[:, None, None]
        each.attention = list(np.exp(-np.abs(np.arange(each.frames) - middles) / 5))

    monkeypatch.setattr(Batch, "search", dictated)
    transcript, written = whisper_tiny.transcribe(SPEECH, language=language), written or decoded.strip()
    for kind in ("json", "srt", "docx"):
        transcript.save(tmp_path / f"talk.{kind}")
    assert transcript.text == Transcript.load(tmp_path / "talk.json").text == written
    lines = [line for cue in srt.parse((tmp_path / "talk.srt").read_text("utf-8")) for line in cue.content.split("\n")]
    assert all(line.strip("\u200f\u202b\u202c") in written for line in lines)
    assert docx.Document(tmp_path / "talk.docx").paragraphs[-1].text.endswith(written)
    assert phrase in CliRunner().invoke(speechapp, ["search", phrase, str(tmp_path)]).stdout
    assert search_pattern(phrase).search(transcript.text)

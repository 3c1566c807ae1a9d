"""Speaker labels from the real networks."""

import json
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speechapp import Segment, Word
from speechapp.cli.main import speechapp
from speechapp.engine.parakeet.network import Parakeet
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speakers.channels import moved
from speechapp.recognition.speakers.labelling import FileLabeller
from tests.batch.commands import Counted, contents
from tests.clips import RATE
from tests.speakers.voices import GUEST, HOST, INTERVIEW, VISITOR, talk
from training.speakers.conversations import with_effort


def label_speakers(model, segments, blocks, speakers):
    labeller = model.file_labeller(DecodingOptions(speakers=speakers))
    return labeller.label([labeller.listen_again(segments, blocks)], speakers)


@pytest.fixture(scope="module", params=["parakeet", "base_recognizer"], ids=["parakeet", "base"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def unlabelled(model):
    return model.transcribe(INTERVIEW.samples)


@pytest.mark.parametrize("speakers", ["auto", 2])
def test_a_one_word_answer_has_its_own_speaker_and_no_word_changes(model, unlabelled, speakers):
    labelled = label_speakers(model, unlabelled.segments, [INTERVIEW.samples], speakers)
    INTERVIEW.assert_labelled(labelled)
    assert tuple(word for segment in labelled for word in segment.words) == unlabelled.words
    assert {segment.speaker for segment in unlabelled.segments} == {None}


@pytest.mark.parametrize(("name", "blur"), [("parakeet", 0), ("base_recognizer", 0.5)], ids=["parakeet", "base"])
def test_a_segment_is_split_where_a_reply_comes_with_no_pause(request, name, blur):
    model = request.getfixturevalue(name)
    hasty = talk((1, HOST[1]), (2, GUEST[0]), (1, HOST[3], 0), (2, GUEST[2]))
    *before, question, reply = model.transcribe(hasty.samples).segments
    joined = replace(question, words=question.words + reply.words)
    hasty.assert_labelled(label_speakers(model, [*before, joined], [hasty.samples], "auto"), blur)


def test_a_file_is_encoded_once_and_a_second_reading_gives_the_same_embeddings(parakeet, monkeypatch):
    def spy(owner, name):
        original, calls = getattr(owner, name), []
        monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or original(*arguments))
        return calls

    encodings, labellings = spy(Parakeet, "states"), spy(FileLabeller, "label")
    samples = talk((1, HOST[3], 3.5), (1, HOST[1])).samples
    segments = parakeet.transcribe(samples).segments
    plain = len(encodings)
    parakeet.transcribe(samples, speakers="auto")
    assert len(encodings) == 2 * plain
    ((labeller, (first,), _),) = labellings
    second = labeller.listen_again(segments, np.array_split(samples, 7))
    assert np.array_equal(*(np.vstack([each.words for each in reading]) for reading in (first, second)))


def test_in_a_compilation_a_voice_does_not_depend_on_who_is_beside_it(parakeet):
    def first_voice(other):
        both = talk((1, HOST[1]), (2, other))
        segments = [Segment((Word(" word", start, end - 0.1, 1),)) for _, start, end in both.turns]
        return parakeet.file_labeller(DecodingOptions()).listen_again(segments, [both.samples])[0].words

    assert np.array_equal(first_voice(GUEST[0]), first_voice(VISITOR[1]))


def test_labels_depend_on_neither_block_size_nor_level(model, unlabelled):
    blocks = np.array_split(INTERVIEW.samples / 500, 37)
    INTERVIEW.assert_labelled(label_speakers(model, unlabelled.segments, blocks, "auto"))


@pytest.mark.slow
def test_one_person_for_ten_minutes_loud_and_soft_is_one_speaker(parakeet):
    once = talk(*((1, sentence) for sentence in HOST))
    segments, seconds = parakeet.transcribe(once.samples).segments, len(once.samples) / RATE
    efforts = np.random.default_rng(0).uniform(-1, 1, round(600 / seconds))
    repeated = [moved(segment, turn * seconds) for turn in range(len(efforts)) for segment in segments[turn % 3 :: 3]]
    labelled = label_speakers(parakeet, repeated, (with_effort(once.samples, effort) for effort in efforts), "auto")
    assert {segment.speaker for segment in labelled} == {"Speaker 1"}


@pytest.mark.slow
def test_after_twenty_minutes_a_new_voice_gets_a_new_label_and_an_old_one_its_own(parakeet):
    late = talk((1, HOST[1]), (2, GUEST[0]), (1, HOST[2]), (2, GUEST[2], 1200), (3, VISITOR[1]), (1, HOST[3]))
    late.assert_labelled(parakeet.transcribe(late.samples, speakers="auto").segments)
    stream = parakeet.stream(speakers="auto")
    late.assert_labelled(stream.feed(late.samples) + stream.finish())


def test_three_speakers_asked_of_one_sentence_or_of_silence_is_no_error(model):
    assert [segment.speaker for segment in model.transcribe(GUEST[0], speakers=3).segments] == ["Speaker 1"]
    assert model.transcribe(np.zeros(RATE), speakers=3).segments == ()


@pytest.mark.slow
def test_live_labels_are_right_and_the_same_in_any_blocks_and_after_a_restore(model):
    whole, first, second = (model.stream(speakers="auto") for _ in range(3))
    finals = whole.feed(INTERVIEW.samples) + whole.finish()
    INTERVIEW.assert_labelled(finals)
    again = [final for block in np.array_split(INTERVIEW.samples[:150_001], 23) for final in first.feed(block)]
    second.restore(first.save())
    assert again + second.feed(INTERVIEW.samples[150_001:]) + second.finish() == finals


def test_whisper_tells_speakers_apart(whisper_tiny):
    INTERVIEW.assert_labelled(whisper_tiny.transcribe(INTERVIEW.samples, speakers="auto", language="en").segments, 0.1)


def test_a_bad_number_is_refused_before_the_work(base_recognizer):
    for speakers in (0, 33, "two", 2.0, True):
        with pytest.raises(ValueError, match="auto or a number"):
            base_recognizer.transcribe([0.0], speakers=speakers)


@pytest.fixture
def run(parakeet, tmp_path, monkeypatch):
    counted = Counted(parakeet)
    monkeypatch.setattr("speechapp.recognition.recognizer.Recognizer", counted.load)
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.flac", INTERVIEW.samples, RATE)

    def run(*arguments):
        counted.loads = counted.seconds = 0
        result = CliRunner().invoke(speechapp, [*arguments, "--model", "parakeet"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run.model = counted
    return run


@pytest.mark.slow
def test_labels_are_added_to_a_finished_batch_and_taken_off_with_no_second_transcription(run):
    job = ("transcribe", "talk.flac", "--start", "0.01", "-f", "all", "-o")
    run(*job, "out")
    plain = contents("out")
    run(*job, "out", "--speakers", "auto")
    assert (run.model.loads, run.model.seconds) == (1, 0)
    assert contents("out")["talk.txt"].startswith(b"Speaker 1: The work")
    assert b"<v Speaker 2>Certainly." in contents("out")["talk.vtt"]
    run(*job, "fresh", "--speakers", "auto")
    assert contents("out") == contents("fresh")
    run(*job, "out")
    assert (run.model.seconds, contents("out")) == (0, plain)


def test_speakers_are_found_within_split_channels(run):
    near, far = talk((1, HOST[3], 9)), talk((2, GUEST[0]), (3, VISITOR[0]))
    stereo = np.zeros((14 * RATE, 2), np.float32)
    stereo[: len(near.samples), 0], stereo[4 * RATE :][: len(far.samples), 1] = near.samples, far.samples
    soundfile.write("call.flac", stereo, RATE)
    segments = json.loads(run("transcribe", "call.flac", "--split-channels", "--speakers", "auto", "-f", "json"))
    turns = groupby(segment["speaker"] for segment in segments["segments"])
    assert [speaker for speaker, _ in turns] == ["Speaker 1", "Speaker 2", "Speaker 3"]


def test_a_replay_prints_and_saves_its_speakers(run):
    lines = run("replay", "talk.flac", "--speed", "0", "--speakers", "2", "--plain").splitlines()
    assert [line.partition(":")[0] for line in lines] == ["Speaker 1", "Speaker 2"] * 3
    assert "Speaker 2: Certainly." in CliRunner().invoke(speechapp, ["history", "show"]).stdout

"""Clustering, on made-up embeddings: a direction for each voice, plus as much noise as real ones have."""

import numpy as np
import pytest

from speechapp import Segment, Word
from speechapp.recognition.speakers import clustering, labelling
from speechapp.recognition.speakers.clustering import POOL, Calibration, Groups, directions
from speechapp.recognition.speakers.labelling import LIVE_PHRASES, EmbeddedSegment, LiveLabeller
from speechapp.recognition.speakers.naming import KnownVoices

NOISE_SECONDS = 1.6
NO_ONE = KnownVoices(Calibration(NOISE_SECONDS, same_voice=0.77, same_person=0.75, two_sessions=0.83))
TWO_DAYS = KnownVoices(Calibration(NOISE_SECONDS, same_voice=0.85, same_person=0.42, two_sessions=0.5))


def label_embedded(segments, speakers, known=NO_ONE):
    return labelling.label_embedded(segments, speakers, known)


def conversation(voices, seed=0, shared=0.0):
    """A segment of one phrase for each entry. The voices' cosine is about `shared`, as on one telephone line."""
    rng = np.random.default_rng(seed)
    centres, segments = directions(rng.standard_normal((max(voices) + 1, 128))), []
    centres = np.sqrt(1 - shared) * centres + np.sqrt(shared / 128)
    for index, voice in enumerate(voices):
        seconds = rng.uniform(1, 4)
        noise = directions(rng.standard_normal(128)) * np.sqrt(NOISE_SECONDS / seconds)
        embedding = (centres[voice] + noise)[None] * seconds
        word = Word(" word", 4.0 * index, 4.0 * index + seconds, 1.0)
        segments.append(EmbeddedSegment(Segment((word,)), embedding, Groups(embedding, np.array([seconds]))))
    return segments


def names(voices):
    order = list(dict.fromkeys(voices))
    return [f"Speaker {order.index(voice) + 1}" for voice in voices]


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_the_number_of_voices_is_found_and_they_are_named_in_order_of_appearance(count):
    voices = np.random.default_rng(count).permutation(np.arange(12 * count) % count).tolist()
    assert [segment.speaker for segment in label_embedded(conversation(voices), "auto")] == names(voices)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_voices_that_are_closer_than_the_threshold_are_parted_by_the_gap_between_them(count):
    voices = np.random.default_rng(count).permutation(np.arange(30 * count) % count).tolist()
    labels = [segment.speaker for segment in label_embedded(conversation(voices, shared=0.85), "auto")]
    assert len(set(labels)) == count
    assert np.mean(np.array(labels) == names(voices)) > 0.95


@pytest.mark.parametrize(("voices", "count"), [([0] * 10 + [1] * 10, 1), ([0, 1] * 10, 2)])
def test_like_voices_are_one_person_on_two_days_unless_they_take_turns(voices, count):
    assert len({each.speaker for each in label_embedded(conversation(voices, shared=0.68), "auto", TWO_DAYS)}) == count


def test_voices_that_are_all_alike_share_a_room_and_stay_apart_though_each_speaks_once():
    voices = np.repeat(range(4), 10).tolist()
    labelled = label_embedded(conversation(voices, shared=0.68), "auto", TWO_DAYS)
    assert [each.speaker for each in labelled] == names(voices)


def test_a_recording_that_loops_is_still_one_voice():
    assert {segment.speaker for segment in label_embedded(conversation([0] * 12) * 3, "auto")} == {"Speaker 1"}


@pytest.mark.slow
def test_live_similar_voices_stay_parted_once_their_first_phrases_are_pooled():
    voices, labeller = [0, 1] * 150, LiveLabeller("auto", None, NO_ONE)
    labels = [part.speaker for final in conversation(voices, shared=0.85) for part in labeller.label_embedded(final)]
    assert len(set(labels[40::2])) == len(set(labels[41::2])) == 1
    assert labels[-1] != labels[-2]


@pytest.mark.parametrize("asked", [1, 2, 3, 4])
def test_a_number_that_is_given_is_met(asked):
    assert len({segment.speaker for segment in label_embedded(conversation([0, 1, 2] * 8), asked)}) == asked


def test_a_word_that_is_said_again_and_again_is_not_a_voice():
    """So short a phrase tells more of its word than of its speaker."""
    rng, speech = np.random.default_rng(1), conversation([0] * 60)
    voice = directions(sum(each.words[0] for each in speech))
    okay = directions(voice + 1.5 * directions(rng.standard_normal(128)))
    for index in range(40):
        embedding = 0.4 * (okay + 0.5 * directions(rng.standard_normal(128)))[None]
        word = Word(" OK.", 300.0 + index, 300.3 + index, 1.0)
        speech.append(EmbeddedSegment(Segment((word,)), embedding, Groups(embedding, np.array([0.4]))))
    assert {segment.speaker for segment in label_embedded(speech, "auto")} == {"Speaker 1"}


def test_a_doubtful_reply_goes_to_the_other_person_and_a_clear_one_to_its_own_voice():
    def reply(lean):
        embedding = 0.4 * (voices[0] + lean * (voices[0] - voices[1]) + voices[1])[None] / 2
        word = Word(" Okay.", speech[-1].segment.end + 0.8, speech[-1].segment.end + 1.1, 1.0)
        okay = EmbeddedSegment(Segment((word,)), embedding, Groups(embedding, np.array([0.4])))
        return label_embedded([*speech, okay], "auto")[-1].speaker

    speech = conversation([0, 1] * 10 + [0])
    voices = [directions(sum(each.words[0] for each in speech[who::2])) for who in (0, 1)]
    assert (reply(lean=0.05), reply(lean=0.6)) == ("Speaker 2", "Speaker 1")


@pytest.mark.parametrize("shared", [0.0, 0.6])
def test_a_remembered_person_is_named_and_a_like_voice_is_not_even_when_they_are_absent(shared):
    speech = conversation([0] * 12 + [0, 1] * 8, shared=shared)
    lesson = labelling.phrases_in(speech[:12]).merged(np.zeros(12))
    known = KnownVoices(NO_ONE.calibration, ["Ann"], lesson)
    assert [each.speaker for each in label_embedded(speech[12:], "auto", known)] == ["Ann", "Speaker 1"] * 8
    assert {each.speaker for each in label_embedded(speech[13::2], "auto", known)} == {"Speaker 1"}


def test_three_hours_are_never_compared_all_with_all(monkeypatch):
    def counted(groups, *arguments):
        sizes.append(len(groups))
        return agglomerate(groups, *arguments)

    agglomerate, sizes, voices = clustering.agglomerate, [], [0, 1] * 1300 + [2, 0] * 50
    monkeypatch.setattr(clustering, "agglomerate", counted)
    assert [segment.speaker for segment in label_embedded(conversation(voices), "auto")] == names(voices)
    assert max(sizes) <= 2 * POOL


def test_live_a_voice_that_returns_has_its_old_label_and_the_state_stays_small():
    voices, labeller = [0] * 4 + [1, 2] * 100 + [0] * 4, LiveLabeller("auto", None, NO_ONE)
    labels = [part.speaker for final in conversation(voices) for part in labeller.label_embedded(final)]
    assert labels[:4] == labels[-4:] == ["Speaker 1"] * 4
    assert labels[12:] == names(voices)[12:]
    assert len(labeller.state[4]) <= (POOL + LIVE_PHRASES) * 8  # the seconds of each group

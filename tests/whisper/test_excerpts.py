import numpy as np

from speechapp.engine.whisper.gate import FRAME_SAMPLES
from speechapp.recognition.whisper.excerpts import Excerpt


def test_a_soft_reply_is_heard_beside_a_sentence_and_the_same_sound_far_from_one_is_not():
    odds = np.full(200, -20.0)
    odds[10:40], odds[58:61], odds[150:153] = 12, 0.5, 0.5
    heard = set(Excerpt.of(np.zeros(200 * FRAME_SAMPLES, np.float32), odds, gated=True).places)
    assert heard >= {*range(10, 40), 58, 59, 60}
    assert max(heard) < 70

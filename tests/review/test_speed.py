import time

import numpy as np
import pytest
import soundfile

from speechapp.audio.player import DecodedAudio, _Playing
from tests.clips import RATE


@pytest.mark.parametrize("speed", [0.5, 1.25, 2])
def test_another_speed_changes_the_length_and_not_the_pitch(speed, tmp_path):
    soundfile.write(tmp_path / "tone.wav", 0.5 * np.sin(2 * np.pi * 220 * np.arange(3 * RATE) / RATE), RATE)
    audio = DecodedAudio(tmp_path / "tone.wav", None)
    while not audio.complete:
        time.sleep(0.01)
    playing, output = _Playing(audio, 0.5, 2.5, speed), np.zeros((250, 960, 1), np.float32)
    for block in output:
        playing.fill(block, 48_000)
    audio.close()
    sound = output.ravel()
    assert np.flatnonzero(np.abs(sound) > 0.1)[-1] / 48_000 == pytest.approx(2 / speed, abs=0.08)
    assert np.abs(np.fft.rfft(sound)).argmax() / 5 == pytest.approx(220, abs=2)

import sys

import numpy as np
import pytest

from speechapp.jobs import doctor
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import no_progress
from tests.live.driving import REAL, run_command
from tests.live.fake_sounddevice import Hardware


@pytest.fixture
def examine(base_recognizer, monkeypatch):
    monkeypatch.setattr(doctor.ModelOptions, "load", lambda model, progress: base_recognizer)
    monkeypatch.setattr(doctor, "window_seconds", lambda recognizer: 0.4)
    return lambda model="base": {each.subject: each for each in doctor.examine(None, ModelOptions(model), no_progress)}


def microphone_at(level):
    (desk := Hardware("Desk", rate=16_000)).say(np.full(80_000, level, np.float32))
    return desk


def test_a_healthy_machine_has_no_fault(plug_in, examine):
    plug_in(microphone_at(0.1))
    findings = examine()
    assert not any(finding.is_fault for finding in findings.values())
    assert findings["Level"].detail == "Desk: peak -20 dB"
    assert "base int8" in findings["Models"].detail and "keeps up" in findings["Speed"].detail


@pytest.mark.parametrize(("level", "cure"), [(0, "muted"), (1, "volume down"), (1e-4, "volume up")])
def test_a_bad_level_has_its_cure(plug_in, examine, level, cure):
    plug_in(microphone_at(level))
    assert cure in examine()["Level"].cure


def test_each_fault_has_its_cure_and_the_rest_is_still_checked(examine, recognizer, monkeypatch, data):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    monkeypatch.setattr(doctor, "window_seconds", lambda recognizer: 4.0)
    data.write_text("in the way")
    cures = {subject: finding.cure for subject, finding in examine("large").items() if finding.is_fault}
    assert cures.keys() == {"PortAudio", "Saved runs", "Speed"}
    assert "SPEECHAPP_DATA" in cures["Saved runs"] and "--model auto" in cures["Speed"]


def test_the_command_times_a_real_window_and_fails_on_a_fault(base_recognizer, tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = run_command("doctor", "--model=base", program=REAL, text=True)
    assert result.returncode == 1
    assert result.stdout.startswith("FAULT  PortAudio") and "base takes" in result.stdout

"""Make the few seconds of speech that go through a Whisper checkpoint while it is packed in int8.

python -m training.calibrate_whisper recordings assets/calibration-whisper.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from speechapp.audio.files import read_blocks

CLIPS, SECONDS = ("clip", "replies", "visitor"), 2.2  # a voice each


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    paths = (arguments.recordings / f"{name}.flac" for name in CLIPS)
    samples = np.concatenate([block for path in paths for block in read_blocks(path, end=SECONDS)])
    codes = np.rint(127 * samples / np.abs(samples).max()).astype(np.int8)  # the rounding stands for a room's noise
    save_file({"samples": codes}, arguments.output, {"version": "1"})


if __name__ == "__main__":
    main()

"""Several channels into one, by a rule that looks only at audio already seen."""

import numpy as np
from numpy.typing import NDArray

HOP = 256  # frames between decisions; 16 ms at 16 kHz is all that an inverted side can cancel before it is noticed
MEMORY = 0.99  # of the covariance, per hop: a second or so
OPPOSED = 0.5  # a correlation past this, either way, is one sound on two channels and not chance


class ChannelMixer:
    """Averages the channels, after turning over any that mirrors the loudest one and so would cancel it."""

    def __init__(self) -> None:
        self._reset(channels=1)

    def mix(self, block: NDArray[np.float32]) -> NDArray[np.float32]:
        """[n, channels] to [n]. The result does not depend on how the audio is split into blocks."""
        channels = block.shape[1]
        if channels == 1:
            return block[:, 0]
        if channels != len(self._signs):
            self._reset(channels)
        mixed = np.zeros(len(block), np.float32)
        done = 0
        while done < len(block):
            piece = block[done : done + HOP - self._filled]
            for channel, sign in enumerate(self._signs):
                mixed[done : done + len(piece)] += sign * piece[:, channel]
            self._observe(piece)
            done += len(piece)
        return mixed / np.float32(channels)

    def _reset(self, channels: int) -> None:
        self._signs = np.ones(channels, np.float32)
        self._covariance = np.zeros((channels, channels))
        self._hop = np.zeros((channels, HOP))
        self._filled = 0

    def _observe(self, piece: NDArray[np.float32]) -> None:
        self._hop[:, self._filled : self._filled + len(piece)] = piece.T
        self._filled = (self._filled + len(piece)) % HOP
        if self._filled:
            return
        centred = self._hop - self._hop.mean(axis=1, keepdims=True)
        self._covariance = MEMORY * self._covariance + np.einsum("it,jt->ij", centred, centred)
        power = self._covariance.diagonal()
        loudest = power.argmax()
        related = self._covariance[loudest] ** 2 > OPPOSED**2 * power * power[loudest]
        self._signs[related] = self._signs[loudest] * np.sign(self._covariance[loudest, related])

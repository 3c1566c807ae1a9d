"""The frontend and the encoder on the card. What goes in and what comes out are ordinary arrays."""

from typing import NamedTuple, cast

import numpy as np

from speechapp.engine.cuda.card import Graph
from speechapp.engine.cuda.workspace import GpuWorkspace
from speechapp.engine.encoder import Encoder
from speechapp.engine.frontend import Frontend
from speechapp.engine.kernels.workspace import Frames, Workspace


class Recording(NamedTuple):
    features: Frames
    graph: Graph
    logits: Frames


class GpuModel:
    def __init__(self, frontend: Frontend, encoder: Encoder) -> None:
        self._frontend, self._encoder = frontend, encoder
        self._gpu = GpuWorkspace()
        self._work = cast(Workspace, self._gpu)
        self._recordings: dict[int, Recording] = {}

    def features(self, window: np.ndarray) -> Frames:
        return self._gpu.download(self._frontend.features(window, self._work))

    def logits(self, features: Frames) -> Frames:
        """Even gathering the encoder's launches takes longer than running them, so it is done once for each length."""
        if len(features) not in self._recordings:
            x = self._gpu.buffer("features", *features.shape)
            logits = self._encoder.logits(x, self._work)
            self._recordings[len(features)] = Recording(x, self._gpu.take_graph(), logits)
        recording = self._recordings[len(features)]
        self._gpu.upload(features, recording.features)
        recording.graph.run()
        return self._gpu.download(recording.logits)

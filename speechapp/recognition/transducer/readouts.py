"""All that is read from the encoder for one window: for the gate, for the language check and for the transducer."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project
from speechapp.engine.parakeet.network import Parakeet

Taps = Sequence[tuple[int, Linear | None]]  # a depth, and a layer for the states there, or None for those themselves


@runtime_checkable
class ReadsInOnePass(Protocol):
    """As a GPU does, to which each trip costs more than the layers that the gate might spare."""

    def readouts(self, features: Frames, taps: Taps, work: Workspace) -> list[Frames] | None: ...


def readouts(network: Parakeet, features: Frames, taps: Taps, work: Workspace) -> Iterator[Frames]:
    """Each tap's, valid until the next, and then the transducer's frames. The CPU goes only as far as it is asked."""
    last = (len(network.layers), network.projection)
    if isinstance(network, ReadsInOnePass) and (results := network.readouts(features, [*taps, last], work)):
        yield from results
        return
    x = network.states(features, done := taps[0][0], work)
    for depth, layer in taps:
        x, done = network.advance(x, done, depth, work), depth
        yield project(x, layer, work, "wide") if layer else x
    yield network.finish(x, done, work)

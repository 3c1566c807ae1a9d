"""Reads a recording ahead of its use, in pieces large enough to keep every core busy."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from speechapp.audio.pcm import Samples

GROWTH = 2  # the first batch is one block, so that the first words come at once


def read_batches(blocks: Iterable[Samples], largest: int) -> Generator[Samples, None, None]:
    """The same samples and any error. The next batch is decoded on another thread while this one is used."""
    batches = _gathered(blocks, largest)
    with ThreadPoolExecutor(max_workers=1, thread_name_prefix="read-ahead") as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch


def _gathered(blocks: Iterable[Samples], largest: int) -> Iterator[Samples]:
    waiting, count, size = [], 0, 1
    for block in blocks:
        waiting.append(block)
        if (count := count + len(block)) >= size:
            yield np.concatenate(waiting)
            waiting, count, size = [], 0, min(GROWTH * count, largest - len(block))
    if count:
        yield np.concatenate(waiting)

"""Decodes on a thread of its own, a bounded way ahead of whoever uses the blocks."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Block = TypeVar("Block")

BLOCKS_AHEAD = 16  # 8 s of a file: the next window is ready when this one is done


def read_ahead(blocks: Iterator[Block]) -> Generator[Block, None, None]:
    """The same blocks, and the same error if there is one."""
    reader = ThreadPoolExecutor(max_workers=1, thread_name_prefix="read-ahead")
    try:
        coming = deque(reader.submit(next, blocks, None) for _ in range(BLOCKS_AHEAD))
        while (block := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, blocks, None))
            yield block
    finally:
        reader.shutdown(cancel_futures=True)

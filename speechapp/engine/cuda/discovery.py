"""Finds out whether there is a GPU to use, and gives each process on a machine the one that the fewest others have."""

import ctypes
import itertools
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from speechapp.engine.cuda import INSTALL, GpuError, NoGpuError, is_installed
from speechapp.engine.cuda.device import DRIVER_LIBRARY, CudaDevice, Device
from speechapp.storage import cache_folder, digest

if TYPE_CHECKING:
    from filelock import BaseFileLock

OLDEST_DRIVER = 12_000  # CUDA 12.0, which came with driver 525
OLDEST_CAPABILITY = (7, 0)  # the first with tensor cores
NO_DEVICE, STUB_LIBRARY = 100, 34  # statuses
CAPABILITY_ATTRIBUTES = (75, 76)

_claims: list["BaseFileLock"] = []  # held until the process ends


@dataclass(frozen=True)
class Card:
    index: int
    name: str
    capability: tuple[int, int]
    uuid: bytes


def find_cards() -> list[Card]:
    """Those that CUDA_VISIBLE_DEVICES shows and that are new enough. It asks the driver, so it needs no extra."""
    try:
        driver = ctypes.CDLL(DRIVER_LIBRARY)
    except OSError:
        raise NoGpuError("there is no NVIDIA driver") from None
    number = ctypes.c_int()

    def ask(function: str, *arguments: object) -> int:
        if status := getattr(driver, function)(*arguments):
            if status in (NO_DEVICE, STUB_LIBRARY):
                raise NoGpuError("the NVIDIA driver finds no GPU")
            raise GpuError(f"the NVIDIA driver does not work ({function} gave status {status})")
        return number.value

    result = ctypes.byref(number)
    ask("cuInit", 0)
    if (version := ask("cuDriverGetVersion", result)) < OLDEST_DRIVER:
        raise GpuError(f"the NVIDIA driver is too old (for CUDA {version // 1000}), and must be 525 or later")
    cards = []
    for index in range(ask("cuDeviceGetCount", result)):
        handle, name, uuid = ask("cuDeviceGet", result, index), *map(ctypes.create_string_buffer, (256, 16))
        ask("cuDeviceGetName", name, len(name), handle)
        ask("cuDeviceGetUuid_v2", uuid, handle)
        major, minor = (ask("cuDeviceGetAttribute", result, attribute, handle) for attribute in CAPABILITY_ATTRIBUTES)
        cards.append(Card(index, name.value.decode(errors="replace"), (major, minor), uuid.raw))
    if not cards:
        raise NoGpuError("the NVIDIA driver finds no GPU")
    if usable := [card for card in cards if card.capability >= OLDEST_CAPABILITY]:
        return usable
    raise GpuError(f"the {cards[0].name} is too old, as it has no tensor cores")


def open_device() -> Device:
    if not is_installed():
        raise NoGpuError(f"the extra is not installed ({INSTALL})")
    with ThreadPoolExecutor(1) as other:  # so that the caller's own current GPU stays as it is
        return other.submit(CudaDevice, _own_card().index).result()


def claim(cards: Sequence[Card]) -> Card:
    """Takes the first free one of a row of locks that goes round the cards. A process that dies frees its lock."""
    from filelock import FileLock, Timeout

    folder = cache_folder() / "cuda" / "claims"
    with suppress(OSError, NotImplementedError):  # the folder cannot be written, or its file system has no locks
        folder.mkdir(parents=True, exist_ok=True)
        for turn in itertools.count() if len(cards) > 1 else ():
            for card in cards:
                lock = FileLock(
                    folder / f"{digest(socket.gethostname().encode() + card.uuid)}-{turn}", thread_local=False
                )
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                    _claims.append(lock)
                    return card
    return cards[0]


@cache
def _own_card() -> Card:
    return claim(find_cards())

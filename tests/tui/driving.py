"""Driving the screen with Textual's pilot, and comparing it with the snapshots beside this file.

With UPDATE_SNAPSHOTS=1 the snapshots are written instead; read the change before you commit it.
"""

import asyncio
import os
import time
from contextlib import asynccontextmanager
from pathlib import Path

from speechapp.tui.app import LiveApp
from tests.live.driving import PATIENCE

SNAPSHOTS = Path(__file__).with_name("snapshots")


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        """Between keys the pilot only waits for the CPU to look idle, as it does at once on a busy machine."""
        for key in keys:
            await self.pilot.press(key)

    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "".join(strip.text.rstrip() + "\n" for strip in self.strips())

    def style_of(self, text):
        return next(segment.style for strip in self.strips() for segment in strip if text in segment.text)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"it never happened:\n{self.text}"
            await asyncio.sleep(0.03)

    async def shows(self, text):
        await self.until(lambda: text in self.text)

    async def matches(self, name):
        """Wait for the screen to settle on the snapshot. A spinner may be at any frame."""
        path = SNAPSHOTS / f"{name}.txt"

        def text():
            return "".join("⠋" if "⠀" < letter <= "⣿" else letter for letter in self.text)

        if os.environ.get("UPDATE_SNAPSHOTS"):
            await asyncio.sleep(1)
            path.write_text(text(), encoding="utf-8")
        await self.until(lambda: text() == path.read_text(encoding="utf-8"))


@asynccontextmanager
async def showing(run, size=(80, 24), theme=None):
    async with LiveApp(run, theme).run_test(size=size, notifications=True) as pilot:
        yield Screen(pilot)

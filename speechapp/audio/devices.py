"""The inputs that a machine has, and which one the user means."""

import sys
from dataclasses import dataclass

from speechapp.audio import portaudio, sound_server
from speechapp.audio.sources import DeviceError

DEFAULT = "default"  # the `--device` for the default input
SYSTEM = "system"  # the `--device` for what the computer is playing
PULSE = "pulse"  # PortAudio's one way in to all the sources of PulseAudio or PipeWire
MME_LENGTH = 31  # the oldest audio system of Windows cuts names to this
LOOPBACK_NAMES = ("monitor", "blackhole", "soundflower", "loopback", "stereo mix", "cable output")
SYSTEM_AUDIO_NEEDS = {
    "linux": "PulseAudio or PipeWire, with the packages pulseaudio-utils and libasound2-plugins",
    "darwin": "a loopback driver such as BlackHole, with the sound sent to it through a Multi-Output Device",
    "win32": "Stereo Mix enabled among the recording devices in Sound settings, or a driver such as VB-Cable",
}


@dataclass(frozen=True)
class Device:
    number: int  # PortAudio's, which can change when hardware comes and goes
    name: str
    sample_rate: int
    channels: int
    is_default: bool = False
    through_pulse: int | None = None  # PortAudio's number for `PULSE`, if this is one of the sound server's sources

    @property
    def is_loopback(self) -> bool:
        return any(name in self.name.casefold() for name in LOOPBACK_NAMES)

    @property
    def note(self) -> str:
        return "(the default)" if self.is_default else "(what is playing)" if self.is_loopback else ""


def input_devices(rescan: bool = False, ask_server: bool = True) -> list[Device]:
    """There is at least one, or else a `DeviceError`. Asking the sound server for its sources starts a process."""
    known = portaudio.list_devices(rescan)
    default = portaudio.library().default.device[0]
    devices = [
        Device(number, info["name"], round(info["default_samplerate"]), info["max_input_channels"], number == default)
        for number, info in enumerate(known)
        if info["max_input_channels"] > 0
    ]
    if not devices:
        raise DeviceError("no input device was found", "Plug in a microphone and allow access to it, or use --stdin.")
    if ask_server and (pulse := next((device for device in devices if device.name == PULSE), None)):
        for number, source in enumerate(sound_server.sources(), len(known)):
            devices.append(Device(number, *source, through_pulse=pulse.number))
    return devices


def find_device(wanted: str | None, devices: list[Device]) -> Device:
    """`wanted` is a number, a name or a part of one, `system`, or `default` or None."""
    if wanted is None or wanted == DEFAULT:
        return next((device for device in devices if device.is_default), devices[0])
    if wanted == SYSTEM:
        return _system_audio(devices)
    matches = [device for device in devices if wanted in (str(device.number), device.name)]
    if not matches and not wanted.isdecimal():
        matches = [device for device in devices if wanted.casefold() in device.name.casefold()]
    matches = matches or [device for device in devices if _is_cut_from(device.name, wanted)]
    if not matches:
        raise DeviceError(f"no input device matches {wanted!r}", "`speechapp devices` lists them.")
    listed = {device.name for device in matches}  # Windows lists a device once for each of its audio systems
    names = sorted(name for name in listed if not any(_is_cut_from(name, other) for other in listed))
    if len(names) > 1:
        raise DeviceError(f"{wanted!r} matches several devices: {', '.join(map(repr, names))}", "Give its number.")
    return matches[0]


def server_source(device: Device) -> str | None:
    """The name of the sound server's source that the device leads to at the moment, if it leads to one."""
    if device.through_pulse is not None:
        return device.name
    return sound_server.default_source() if device.name in (DEFAULT, PULSE) else None


def has_gone(device: Device) -> bool:
    """The sound server moves a stream to another source when its own goes, and says nothing."""
    sources = [] if device.through_pulse is None else sound_server.sources()
    return bool(sources) and all(source.name != device.name for source in sources)


def _is_cut_from(name: str, whole: str) -> bool:
    return len(whole) > MME_LENGTH and name.casefold().rstrip() == whole[:MME_LENGTH].casefold().rstrip()


def _system_audio(devices: list[Device]) -> Device:
    loopbacks = [device for device in devices if device.is_loopback]
    if not loopbacks:
        needs = SYSTEM_AUDIO_NEEDS.get(sys.platform, SYSTEM_AUDIO_NEEDS["linux"])
        raise DeviceError("cannot hear what the computer is playing", f"That needs {needs}.")
    monitor = sound_server.default_monitor()
    return next((device for device in loopbacks if device.name == monitor), loopbacks[0])

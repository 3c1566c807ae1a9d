"""What is made of the driver's answers, and which GPU each process takes."""

import ctypes

import pytest

from speechapp.engine.cuda import GpuError, NoGpuError, discovery


class Driver:
    def __init__(self, capabilities=(), version=12_040, status=0):
        def answering(value):
            return lambda result, *arguments: setattr(result._obj, "value", value(*arguments))

        self.cuInit = lambda flags: status
        self.cuDriverGetVersion, self.cuDeviceGetCount = (
            answering(lambda: version),
            answering(lambda: len(capabilities)),
        )
        self.cuDeviceGet = answering(lambda index: index)
        self.cuDeviceGetAttribute = answering(lambda attribute, card: capabilities[card][attribute - 75])
        self.cuDeviceGetName = lambda name, size, card: setattr(name, "value", b"card %d" % card)
        self.cuDeviceGetUuid_v2 = lambda uuid, card: setattr(uuid, "value", b"%d" % card)


@pytest.mark.parametrize(
    ("driver", "kind", "cause"),
    [
        (Driver(status=100), NoGpuError, "finds no GPU"),
        (Driver(status=804), GpuError, "status 804"),
        (Driver([(9, 0)], version=11_080), GpuError, "driver is too old"),
        (Driver([(6, 1)]), GpuError, "card 0 is too old"),
    ],
)
def test_a_driver_that_will_not_do(monkeypatch, driver, kind, cause):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: driver)
    with pytest.raises(GpuError, match=cause) as raised:
        discovery.find_cards()
    assert type(raised.value) is kind


def test_workers_go_round_the_cards_and_a_dead_ones_is_taken_again(monkeypatch, tmp_path):
    monkeypatch.setattr(ctypes, "CDLL", lambda name: Driver([(9, 0), (6, 1), (8, 6), (9, 0)]))
    monkeypatch.setattr(discovery, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(discovery, "_claims", [])
    cards = discovery.find_cards()
    assert [discovery.claim(cards).index for _ in range(4)] == [0, 2, 3, 0]
    discovery._claims[2].release()
    assert discovery.claim(cards).index == 3

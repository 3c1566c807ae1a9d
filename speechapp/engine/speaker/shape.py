"""The speaker network's layers: a small ResNet over time and frequency, and then a TDNN over time alone."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """Of a convolution with a ReLU after it. Each pair is (frames, bands)."""

    inputs: int
    outputs: int
    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)

    @property
    def patch(self) -> int:
        return self.kernel[0] * self.kernel[1] * self.inputs

    @property
    def padding(self) -> tuple[int, int]:
        return (self.kernel[0] - 1) // 2, (self.kernel[1] - 1) // 2

    @property
    def residual(self) -> bool:
        return self.inputs == self.outputs and self.stride == (1, 1)


LAYERS = (
    Shape(1, 32, (4, 6), (2, 2)),  # 50 frames a second, 32 bands
    Shape(32, 32, (3, 3), (1, 2)),
    Shape(32, 32, (3, 3)),
    Shape(32, 64, (4, 3), (2, 2)),  # 25 frames a second, 8 bands
    Shape(64, 64, (3, 3)),
    Shape(8 * 64, 256, (1, 1)),  # the bands side by side
    Shape(256, 256, (3, 1)),
    Shape(256, 256, (3, 1)),
    Shape(256, 1024, (1, 1)),
)
DIMENSIONS = 128

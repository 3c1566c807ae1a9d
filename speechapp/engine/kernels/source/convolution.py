"""The depthwise convolution. Every other kind is a matrix product."""

from speechapp.engine.kernels.source.exponentials import activate
from speechapp.engine.kernels.source.signatures import Claims, Images, Int, OutImages, Row
from speechapp.engine.kernels.source.tasks import share
from speechapp.engine.kernels.source.vectors import WIDTH, load, store

CELLS_PER_TASK = 16  # of time × band. Their taps and inputs for one vector of channels stay in the first-level cache


def depthwise(
    claims: Claims, x: Images, taps: Images, bias: Row, stride: Int, top: Int, activation: Int, out: OutImages
) -> None:
    """Each channel is filtered on its own. All three are [time, band, channel], so a vector holds channels.

    The first output's taps start at row `top` and are centred on band 0. Whatever lies outside `x` is zero.
    """
    height, width, channels = taps.shape
    times = max(1, CELLS_PER_TASK // out.shape[1])
    for task in share(claims, (len(out) + times - 1) // times, 1):
        for channel in range(0, channels, WIDTH):
            for time in range(task * times, min((task + 1) * times, len(out))):
                row = top + time * stride
                for band in range(out.shape[1]):
                    column, sums = band * stride - width // 2, load(bias, channel)
                    for j in range(max(0, -column), min(width, x.shape[1] - column)):
                        for i in range(max(0, -row), min(height, len(x) - row)):
                            sums += load(x[row + i, column + j], channel) * load(taps[i, j], channel)
                    store(out[time, band], channel, activate(sums, activation))

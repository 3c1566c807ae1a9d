"""Parts two voices that clustering took for one.

Two similar people on one telephone line can be closer than any fixed cosine allows for. But their phrases still make
two clusters with a gap between them, where one person's make a single one. So each voice is cut in two, and the cut
stands if the gap is wide against the recording's own scatter.
"""

import numpy as np

from speechapp.recognition.speakers.clustering import Calibration, Groups, directions

# Without bisecting, up to eight voices on one noisy line are miscounted over twice as often (17 of 72 trials, for 7).
MIN_D_PRIME = 4.5  # the discriminability of two voices. Any one cloud that is cut in half has about 3
SMALL_SAMPLE_PHRASES = 1.5  # d′ must be higher by this number over that of the phrases
MAX_COSINE = 0.88  # between the sides, with the noise taken out. Closer ones are one person in two moods
MIN_PHRASES = 3  # on each side
REPEAT_COSINE = 0.92  # two phrases with such a cosine are the same sound again, as in a recorded announcement

MAX_PHRASES = 400  # spread through the recording, which bounds the search for repeats
ROUNDS = 8  # of the power method, and then of k-means


def means_of(groups: Groups) -> np.ndarray:
    return groups.embeddings / groups.seconds[:, None]


def bisect(phrases: Groups) -> np.ndarray:
    """Each phrase's side, 0 or 1: by 2-means, started from a cut across the first principal axis."""
    points = means_of(phrases)
    centred = points - np.average(points, axis=0, weights=phrases.seconds)
    along = np.einsum("id,d->i", centred, centred[phrases.seconds.argmax()])
    for _ in range(ROUNDS):
        along = np.einsum("id,d->i", centred, directions(np.einsum("i,id->d", along * phrases.seconds, centred)))
    sides = along > 0
    for _ in range(ROUNDS):
        if sides.all() or not sides.any():
            break
        first, second = means_of(phrases.merged(sides))
        sides = np.einsum("id,d->i", points - (first + second) / 2, second - first) > 0
    return sides.astype(int)


def d_prime(phrases: Groups, sides: np.ndarray) -> float:
    """The distance between the sides over their standard deviation, along the line that joins them: d′.

    With so many dimensions, any few phrases can be parted. So each is measured on a line that was drawn without it:
    leave-one-out.
    """
    halves = phrases.merged(sides)
    own = means_of(Groups(halves.embeddings[sides] - phrases.embeddings, halves.seconds[sides] - phrases.seconds))
    other = means_of(halves)[1 - sides]
    margins = np.einsum("id,id->i", means_of(phrases) - (own + other) / 2, directions(own - other))
    mean = np.average(margins, weights=phrases.seconds)
    return float(2 * mean / np.sqrt(np.average((margins - mean) ** 2, weights=phrases.seconds) + 1e-12))


def without_repeats(phrases: Groups, rows: np.ndarray) -> np.ndarray:
    """Those of the rows that repeat no earlier one. Repeats would vouch for each other, as a cluster of their own."""
    rows = rows[:: 1 + len(rows) // MAX_PHRASES]
    units = directions(phrases.embeddings[rows])
    return rows[~np.tril(np.einsum("id,jd->ij", units, units) > REPEAT_COSINE, -1).any(axis=1)]


def part_voices(
    phrases: Groups, labels: np.ndarray, calibration: Calibration, most: int, pooled: int = 0
) -> np.ndarray:
    """The labels, with new ones for the voices that were hidden in another.

    The first `pooled` rows are sums of phrases. They take a side, but their scatter is lost, so they prove nothing.
    """
    labels, untried = labels.copy(), list(range(labels.max() + 1))
    while untried and labels.max() + 1 < most:
        rows = np.flatnonzero(labels == (voice := untried.pop()))
        sides, single = bisect(phrases[rows]), np.isin(rows, without_repeats(phrases, rows[rows >= pooled]))
        if np.bincount(sides[single], minlength=2).min() < MIN_PHRASES:
            continue
        halves = phrases[rows].merged(sides)
        cosine = directions(halves.embeddings).prod(axis=0).sum() / np.sqrt(calibration.signal(*halves.seconds))
        needed = MIN_D_PRIME * (1 + SMALL_SAMPLE_PHRASES / single.sum())
        if cosine < MAX_COSINE and d_prime(phrases[rows[single]], sides[single]) > needed:
            labels[rows[sides == 1]] = labels.max() + 1
            untried += [voice, labels.max()]
    return labels

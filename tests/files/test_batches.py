import itertools

import numpy as np
import pytest

from speechapp.audio.batches import read_batches


def test_batches_start_small_grow_to_their_limit_and_lose_nothing():
    samples = np.arange(1005.0)
    batches = list(read_batches(np.split(samples, range(10, 1005, 10)), largest=200))
    assert [len(batch) for batch in batches[:3]] == [10, 20, 40]
    assert 150 < max(map(len, batches)) <= 200
    assert np.array_equal(np.concatenate(batches), samples)


def test_reading_stays_one_batch_ahead():
    source = itertools.count()
    batches = read_batches((np.array([number]) for number in source), largest=2)
    assert [batch.tolist() for batch in itertools.islice(batches, 3)] == [[0], [1], [2]]
    batches.close()
    assert next(source) == 4


def test_an_error_comes_after_the_batches_before_it():
    batches = read_batches((np.array([1 / number]) for number in (1, 2, 0)), largest=2)
    assert [*next(batches), *next(batches)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(batches)

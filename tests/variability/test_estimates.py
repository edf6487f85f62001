import numpy as np
import pytest

from cellnoise.variability.estimates import in_sequence, time_sums


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_parts_of_a_run_add_up_to_its_sums(count):
    def sums(values):
        return time_sums(*values, np.repeat([-1.0, 1.0], values.shape[-1] // 2))

    values = np.random.default_rng(1).normal(size=(2, 5, 12))
    assert in_sequence([sums(part) for part in np.split(values, count, axis=-1)]) == pytest.approx(
        sums(values)
    )

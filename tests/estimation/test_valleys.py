import numpy as np
from scipy.signal import find_peaks

from cellnoise.estimation.valleys import peaks


def test_peaks_are_those_of_scipy_also_with_ties_and_at_the_ends():
    rng = np.random.default_rng(1)
    for size in rng.integers(1, 40, 300):
        heights = rng.integers(0, 6, size).astype(float)
        places, found = find_peaks(np.pad(heights, 1), prominence=0)
        assert peaks(heights).tolist() == (places[np.argsort(-found["prominences"])] - 1).tolist()

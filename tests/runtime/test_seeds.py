from cellnoise.runtime.attempts import own_seeds
from cellnoise.runtime.seeds import resolve_seed


def test_drawn_seeds_fit_the_15_digits_that_a_spreadsheet_keeps():
    drawn = [*own_seeds(1, "sweep", 1000), *(resolve_seed(None) for _ in range(100))]
    assert len(set(drawn)) == len(drawn)
    assert all(float(f"{seed:.15g}") == seed for seed in drawn)

"""Reading time-lapse tracks."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cellnoise as cn
from benchmarks.report import Row
from benchmarks.timing import best_of


def families(cells, frames=100):
    """Mothers, each followed by one daughter."""
    cell, age = np.divmod(np.arange(cells * frames), frames)
    gfp = np.random.default_rng(1).lognormal(5, 1, len(cell)).round(3)
    parent = np.where(cell % 2, cell - 1, -1)
    return pd.DataFrame({"cell": cell, "parent": parent, "frame": age + frames * (cell % 2), "gfp": gfp})


def read_and_sort(path):
    return pd.read_csv(path).sort_values(["cell", "frame"])


def run():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tracks.csv"
        for cells, order in ((300, "in order"), (10**4, "in order"), (10**4, "shuffled")):
            table = families(cells)
            (table.sample(frac=1, random_state=1) if order == "shuffled" else table).to_csv(path, index=False)
            others = {"pandas, read and sort only": best_of(partial(read_and_sort, path))[0]}
            ours = best_of(partial(cn.read_tracks, path))[0]
            yield Row(f"{cells:,} tracks, {len(table):,} rows {order}", ours, "s", others)
        values = np.random.default_rng(1).lognormal(5, 1, (100, 10**4)).round(3)
        pd.DataFrame(values).add_prefix("cell ").rename_axis("frame").to_csv(path)
        others = {"pandas, read and sort only": best_of(partial(pd.read_csv, path))[0]}
        yield Row("10,000 tracks, a column each", best_of(partial(cn.read_tracks, path))[0], "s", others)

import json
from pathlib import Path

import cellnoise as cn

TABLE = "fov,cell,frame,gfp\n1,1,0,4\n1,1,1,2\n1,1,2,2\n2,1,0,3\n2,1,1,\n"


def test_tracks_are_summarised_and_saved(run):
    Path("t.csv").write_text(TABLE)
    assert "1 with no value" in run("tracks t.csv").stdout
    options = "--cell fov,cell --time-step 30min --time-unit h --halving value --json --out t.nc"
    summary = json.loads(run(f"tracks t.csv {options}").stdout)
    assert [summary[key] for key in ("tracks", "pieces", "time_step", "time_unit")] == [2, 3, 0.5, "h"]
    assert cn.load_result("t.nc").value.tolist() == [4, 2, 2, 3]


def test_the_measurements_are_never_replaced(run):
    Path("t.csv").write_text(TABLE)
    assert "would replace" in run("tracks t.csv --out t.csv", status=1).output
    assert Path("t.csv").read_text() == TABLE

import numpy as np
import pandas as pd
import pytest

import cellnoise as cn

LONG = "cell,frame,gfp\na,0,1.5\na,1,2\na,2,3\nb,1,5\nb,2,6\n"
CELLS = {"a": [1.5, 2, 3], "b": [5, 6]}


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "tracks.csv").write_text(text, encoding="utf-8")
        return cn.read_tracks(tmp_path / "tracks.csv", **options)

    return read


def cells(tracks):
    values = np.split(tracks.value, tracks.offsets[1:-1])
    return {name: part.tolist() for name, part in zip(tracks.id.tolist(), values, strict=True)}


def mothers(tracks):
    return {tracks.id[piece]: tracks.id[mother] for piece, mother in enumerate(tracks.parent) if mother >= 0}


@pytest.mark.parametrize(
    "text",
    [
        LONG,
        "Day 1\n\n" + LONG.replace(",", ";").replace(".", ",").replace("cell", " Cell ID "),
        "frame,gfp,cell\n2,6,b\n1,2,a\n0,1.5,a \n1,5,b\n2,3,a\n",
        "id,0,1,2\na,1.5,2,3\nb,,5,6\n",
        "id,0.0E+00,1.0E+00,2.0E+00\na,1.5,2,3\nb,,5,6\n",
        "id,t2,t0,t1\na,3,1.5,2\nb,6,NA,5\n",
    ],
)
def test_layouts_agree(read, text):
    tracks = read(text, time_step="15 min")
    assert cells(tracks) == CELLS
    assert (tracks.time.tolist(), tracks.time_unit, tracks.dropped) == ([0, 15, 30, 15, 30], "min", {})


def test_a_mistyped_time_is_reported(read):
    assert "not times: about 0." in repr(read("id,about 0,1,2,3\na,1.5,2,3,4\nb,5,5,6,1\n", header=1))


def test_a_named_index_is_data():
    table = pd.DataFrame({"cell": list("aaabb"), "frame": [0, 1, 2, 1, 2], "gfp": [1.5, 2, 3, 5, 6]})
    assert cells(cn.read_tracks(table.set_index(["cell", "frame"]))) == CELLS


def test_a_column_for_each_cell(read):
    tracks = read("Time (h),cell 1,cell 2\n0,1.5,\n0.5,2,5\n1,3,6\n")
    assert (cells(tracks), tracks.time_unit) == ({"cell 1": [1.5, 2, 3], "cell 2": [5, 6]}, "h")
    assert cells(read("t,c1,c2,Remarks\n0,1,2,\n1,3,4,blurred\n")) == {"c1": [1, 3], "c2": [2, 4]}
    assert cells(read("t,a,b\n0,1.5,\n1,2,5\n2,3,6\n", layout="columns")) == CELLS


def test_what_is_left_out_is_counted(read):
    tracks = read(LONG + "a,3,\na,4,7\na,5,NA\n,1,9\n-1,1,9\nb,,9\nb,2,6\nc,0,\n")
    assert cells(tracks) == {"a": [1.5, 2, 3, 7], "b": [5, 6]}
    assert tracks.dropped == {"no value": 3, "no cell id": 2, "no time": 1, "an exact copy": 1}
    assert (len(tracks), tracks.gaps, tracks.end.tolist()) == (2, 1, [5, 2])


def test_a_long_gap_can_end_a_piece(read):
    tracks = read(LONG + "a,4,7\na,9,8\n", time_step="30 min", max_gap="1 h")
    assert cells(tracks) == {"a#1": [1.5, 2, 3, 7], "a#2": [8], "b": [5, 6]}
    assert not tracks.divided.any()


@pytest.mark.parametrize(("one", "other"), [("01", "1"), ("1.1", "1.10"), ("1e2", "100"), (2**64, 2**64 + 1)])
def test_ids_that_are_equal_as_numbers_stay_apart(read, one, other):
    text = f"nucleus,frame,gfp\n{one},0,1\n{one},1,2\n{other},2,3\n"
    expected = {str(one): [1, 2], str(other): [3]}
    assert cells(read(text, cell="Nucleus")) == cells(read(text.replace("nucleus", "track"))) == expected
    frame = pd.DataFrame({"cell": [str(one), str(one), str(other)], "frame": [0, 1, 2], "gfp": [1, 2, 3]})
    assert cells(cn.read_tracks(frame)) == expected


def test_an_id_used_in_two_wells_is_two_cells_even_at_different_times(read):
    text = "well,cell,frame,gfp\nA1,1,0,1\nA1,1,1,2\nA2,1,2,3\n"
    assert cells(read(text)) == {"A1/1": [1, 2], "A2/1": [3]}
    with pytest.raises(cn.CellNoiseError, match="--cell well,cell"):
        read(text, cell="cell")


def test_parent_links_stay_within_a_field(read):
    family = "{0},1,,0,1\n{0},1,,1,2\n{0},2,1.0,2,3\n{0},2,,3,4\n{0},3,1.0,2,5\n"
    orphans = "B,8,7,0,1\nB,9,7,0,1\nB,5,0,0,1\nB,6,6,0,1\n"
    tracks = read("fov,cell,parent,frame,gfp\n" + family.format("A") + family.format("B") + orphans)
    assert mothers(tracks) == {"A/2": "A/1", "A/3": "A/1", "B/2": "B/1", "B/3": "B/1"}
    assert tracks.id[tracks.divided].tolist() == ["A/1", "B/1"]
    assert tracks.id[~tracks.born].tolist() == ["A/1", "B/1", "B/5", "B/6"]
    assert pd.factorize(tracks.lineage)[0].tolist() == [0, 0, 0, 1, 1, 1, 2, 3, 4, 4]


def test_a_mother_that_keeps_her_id_is_cut_at_each_birth(read):
    mother = "".join(f"m,-1,{frame},{frame}\n" for frame in range(5))
    tracks = read("cell,mother,frame,gfp\n" + mother + "a,m,2,8\nb,m,4,9\n")
    assert cells(tracks) == {"a": [8], "b": [9], "m#1": [0, 1], "m#2": [2, 3], "m#3": [4]}
    assert mothers(tracks) == {"a": "m#1", "m#2": "m#1", "b": "m#2", "m#3": "m#2"}
    assert (len(tracks), tracks.pieces, tracks.lineages) == (3, 5, 1)


@pytest.mark.parametrize(
    "options", [{"halving": "size"}, {"halving": "value"}, {"divides": "last"}, {"born": "new"}]
)
def test_divisions_within_a_track(options):
    length = np.array([3, 1.2, 3.5, 4, 2, 2.2, 5, 2.6])  # one dip and one spike, neither a division
    length = np.append(length, 2.8)
    table = pd.DataFrame({"cell": 1, "frame": range(9), "length": length, "gfp": 10 * length})
    table = table.assign(last=table.frame.isin([2, 3]), new=np.where(table.frame == 4, "yes", "no"))
    tracks = cn.read_tracks(table, value="gfp", **options)
    assert (tracks.offsets.tolist(), tracks.parent.tolist()) == ([0, 4, 9], [-1, 0])
    assert (tracks.born.tolist(), tracks.divided.tolist()) == ([False, True], [True, False])
    assert "Halvings of length within tracks: 1." in repr(cn.read_tracks(table, value="gfp"))


@pytest.mark.parametrize(
    ("name", "options", "unit", "last"),
    [
        ("frame", {}, "frame", 2),
        ("time", {}, "time unit", 2),
        ("time", {"time_unit": "Hours"}, "h", 2),
        ("time_min", {}, "min", 2),
        ("Time [h]", {"time_unit": "min"}, "min", 120),
        ("frame", {"time_step": "90min", "time_unit": "h"}, "h", 3),
        ("frame", {"time_step": 0.5, "time_unit": "d"}, "day", 1),
    ],
)
def test_time_units(read, name, options, unit, last):
    tracks = read(LONG.replace("frame", name), **options)
    assert (tracks.time_unit, tracks.time[-1]) == (unit, pytest.approx(last))


def test_a_column_that_only_sounds_like_a_time_is_not_one(read):
    tracks = read("cell,frame,day,Min,gfp\n1,0,3,50,1\n1,1,3,40,2\n", value="gfp")
    assert (tracks.time.tolist(), tracks.time_unit) == ([0, 1], "frame")


def test_a_unit_under_the_header_or_in_the_type_is_used(read):
    assert read(LONG.replace("frame,gfp", "time,gfp\n,(h),(a.u.)"), time_unit="min").time[-1] == 120
    table = pd.DataFrame({"cell": 1, "time": pd.to_datetime(["2024-01-01", "2024-01-03"]), "gfp": 1})
    assert cn.read_tracks(table, time_unit="day").time.tolist() == pytest.approx([0, 2])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG + "a,1,7\n", {}, "rows 3 and 7 both have cell a .* an id of its own"),
        ("run,cell,frame,gfp\nx,1,0,1.5\nx,1,1,2.5\ny,1,0,3.5\ny,1,1,4.5\n", {}, "--cell run,cell"),
        ("drug,id,0,1,2,3\nx,a,1,2,,\ny,a,,,3,4\n", {}, "--cell drug,id"),
        ("well,cell,frame,gfp\nA,1,0,1\n,1,1,2\nB,1,2,3\n", {}, "row 3 has no well"),
        ("cell,frame,gfp,rfp\n1,0,1,2\n", {}, "value could be gfp, rfp"),
        ("cell,frame,gfp,rfp\n1,0,1,2\n1,1,1,lost\n1,2,1,2\n", {}, "value could be gfp, rfp"),
        ("cell,parent,frame,gfp\n1,2,0,1\n2,1,1,1\n", {}, "no later than its parent 2"),
        ("cell,parent,frame,gfp\n3,1,0,1\n3,2,1,1\n", {}, "more than one parent"),
        ("cell,parent,frame,gfp\n1,,0,1\n01,,0,1\n2,1.0,1,1\n", {}, "could be cell 1 or 01"),
        ("cell,frame,gfp,division\n1,0,1,1\n1,1,1,0\n", {}, "seems to mark divisions"),
        ("strain,parent,0,1,2,3\nx,2,1,3,2,1\ny,1,3,2,4,1\n", {}, "need the cells' ids"),
        ("0,1,2\n5,3,4\n", {}, "found no header"),
        ("frame,gfp\n0,1\n", {}, "--cell"),
        ("cell,frame,gfp\n1,0,\n", {"value": "gfp"}, "no row has"),
        ("id,0,2,4\na,1,3,2\n", {"time_step": "2 min"}, "do not count in ones"),
        (LONG.replace("frame", "time_h"), {"time_step": "2 min"}, "already in 'h'"),
        (LONG, {"time_unit": "day"}, "cannot convert 'frame' to 'day'"),
        (LONG, {"time_step": 15}, "needs a unit"),
        (LONG, {"time_step": "15 m"}, "unknown unit"),
        (LONG, {"time_step": "0 min"}, "above 0"),
        (LONG, {"halving": "size"}, "no size"),
        (LONG, {"divides": "gfp", "value": "gfp"}, "write 1 or 0"),
        (LONG, {"value": "gpf"}, "did you mean 'gfp'"),
    ],
)
def test_faults_are_named(read, text, options, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        read(text, **options)


def test_an_area_in_square_micrometres_is_the_size(read):
    tracks = read("cell,frame,Area (µm²),GFP\na,0,200,1.5\na,1,210,2\n")
    assert (tracks.size.tolist(), tracks.value.tolist()) == ([200, 210], [1.5, 2])

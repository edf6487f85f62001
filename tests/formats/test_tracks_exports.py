import numpy as np
import pandas as pd
import pytest

import cellnoise as cn


def colony(seed):
    """Cells that divide, vanish and miss frames, in random order. Each spot's value is its true cell."""
    rng = np.random.default_rng(seed)
    spots, count = [], 8
    alive = [(cell, cell, -1, -1) for cell in range(count)]
    for frame in range(12):
        going_on = []
        for cell, family, mother, before in alive:
            if before >= 0 and spots[before][1] == cell and frame < 11 and rng.random() < 0.1:
                going_on.append((cell, family, mother, before))
                continue
            spots.append((len(spots), cell, family, mother, before, frame))
            if (fate := rng.random()) < 0.15:
                going_on += [(count + k, family, cell, len(spots) - 1) for k in (0, 1)]
                count += 2
            elif fate < 0.95:
                going_on.append((cell, family, mother, len(spots) - 1))
        alive = going_on
    table = pd.DataFrame(spots, columns=["spot", "cell", "family", "mother", "before", "frame"])
    return table.sample(frac=1, random_state=seed)


def trackmate(truth):
    columns = {"ID": truth.spot, "TRACK_ID": truth.family, "POSITION_X": truth.cell, "POSITION_Y": 0}
    return pd.DataFrame(columns | {"FRAME": truth.frame, "MEAN_INTENSITY_CH1": truth.cell})


def by_edges(truth):
    linked = truth[truth.before >= 0]
    edges = pd.DataFrame({"SPOT_SOURCE_ID": linked.before, "SPOT_TARGET_ID": linked.spot})
    edges.iloc[::3] = edges.iloc[::3, ::-1].to_numpy()
    return cn.read_tracks(trackmate(truth), edges=edges)


def cellprofiler(truth):
    number = truth.groupby("frame").cumcount() + 1
    columns = {
        "ImageNumber": truth.frame + 1,
        "ObjectNumber": number,
        "TrackObjects_Label_50": truth.family,
        "TrackObjects_LinkType_50": 1,
        "TrackObjects_ParentImageNumber_50": truth.before.map(truth.frame + 1).fillna(0),
        "TrackObjects_ParentObjectNumber_50": truth.before.map(number).fillna(0),
        "Intensity_MeanIntensity_GFP": truth.cell,
    }
    return pd.DataFrame(columns)


def by_objects(truth):
    return cn.read_tracks(cellprofiler(truth), cell="TrackObjects_Label_50")


def by_parents(truth):
    return cn.read_tracks(truth[["cell", "mother", "frame"]].assign(gfp=truth.cell))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("read", [by_edges, by_objects, by_parents])
def test_a_colony_is_recovered(read, seed):
    truth = colony(seed)
    tracks = read(truth)
    cell = tracks.value[tracks.offsets[:-1]].astype(int)
    assert sorted(cell) == sorted(set(truth.cell))
    assert sorted(zip(cell[tracks.piece], tracks.time - tracks.time.min(), strict=True)) == sorted(
        zip(truth.cell, truth.frame, strict=True)
    )
    known = truth.groupby("cell").first().loc[cell]
    assert np.append(cell, -1)[tracks.parent].tolist() == known.mother.tolist()
    assert tracks.born.tolist() == (known.mother >= 0).tolist()
    assert tracks.divided.tolist() == np.isin(cell, truth.mother).tolist()
    assert (pd.factorize(tracks.lineage)[0] == pd.factorize(known.family)[0]).all()


@pytest.mark.parametrize("seed", range(4))
def test_branches_without_edges_never_join_two_cells(seed):
    truth = colony(seed)
    tracks = cn.read_tracks(trackmate(truth))
    assert (tracks.value == tracks.value[tracks.offsets[:-1]][tracks.piece]).all()
    assert sum(tracks.dropped.values()) == truth.duplicated(["family", "frame"], keep=False).sum() > 0


def test_sisters_that_take_turns_are_kept_apart():
    spots = {"cell": [0, 1, 2, 1, 2, 2], "frame": [0, 1, 1, 2, 3, 4], "spot": range(6), "family": 0}
    tracks = cn.read_tracks(trackmate(pd.DataFrame(spots)))
    assert (tracks.value.tolist(), tracks.lengths.tolist()) == ([0, 1, 2, 2], [1, 1, 2])
    assert tracks.divided.tolist() == [True, False, False]


def test_a_merger_ends_both_cells():
    spots = pd.DataFrame({"cell": [1, 2, 3, 3], "frame": [0, 0, 1, 2], "spot": range(4), "family": 0})
    edges = pd.DataFrame({"SPOT_SOURCE_ID": [0, 1, 2], "SPOT_TARGET_ID": [2, 2, 3]})
    tracks = cn.read_tracks(trackmate(spots), edges=edges)
    assert tracks.lengths.tolist() == [1, 1, 2]
    assert not (tracks.born | tracks.divided).any()


def test_faults_in_exports_are_named():
    spots, objects = trackmate(colony(0)), cellprofiler(colony(0))
    for table, message in [
        (spots.assign(MEAN_INTENSITY_CH2=1), "MEAN_INTENSITY_CH1, MEAN_INTENSITY_CH2"),
        (pd.concat([spots, spots.assign(POSITION_Y=5)]), "does not tell cells apart"),
        (pd.concat([spots.assign(run="a"), spots.assign(run="b")]), "--cell run,TRACK_ID"),
        (pd.concat([spots.assign(run="a"), spots.assign(run="b", ID=-1 - spots.ID)]), "--cell run,TRACK_ID"),
        (objects.drop(columns="TrackObjects_ParentImageNumber_50"), "across gaps"),
        (pd.concat([objects.assign(run="a"), objects.assign(run="b")]), "--cell run,"),
    ]:
        with pytest.raises(cn.CellNoiseError, match=message):
            cn.read_tracks(table)


@pytest.mark.parametrize(
    ("name", "count", "rows"),
    [
        ("mothermachine_realtrace.csv", 77, 22065),
        ("trackmate7_spots.csv", 461, 4523),
        ("erk_long.csv.gz", 339, 34218),
        ("erk_wide.csv.gz", 326, 326 * 66),
    ],
)
def test_public_files_at_default_settings(outside_data, name, count, rows):
    tracks = cn.read_tracks(outside_data / "tracks" / name)
    assert (len(tracks), len(tracks.time) + sum(tracks.dropped.values())) == (count, rows)


def test_public_ids_that_repeat_across_fields(outside_data):
    with pytest.raises(cn.CellNoiseError, match="--cell fov,trackid"):
        cn.read_tracks(outside_data / "tracks" / "erk_long.csv.gz", cell="trackid")


def test_public_parent_links_match_a_count_of_children(outside_data):
    path = outside_data / "tracks" / "cellprofiler_cptrackr.tsv.xz"
    links = pd.read_csv(path, sep="\t").iloc[:, :3]
    has_parent = links.iloc[:, 2] > 0
    children = links[has_parent].value_counts()
    tracks = cn.read_tracks(path)
    assert len(tracks) == (~has_parent).sum() + children[children > 1].sum()
    assert (tracks.divided.sum(), tracks.gaps, len(tracks.time)) == ((children > 1).sum(), 0, len(links))

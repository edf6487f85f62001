import numpy as np
import pandas as pd
import pytest
from fcs_files import fcs

import cellnoise as cn

COLUMNS = {"FSC": [0, 10, 200, 1023], "FL1": [0, 256, 512, 1023]}
LOGS = [1, 10, 100, 10 ** (4 * 1023 / 1024)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.fcs", **options):
        (tmp_path / name).write_bytes(content)
        return cn.read_flow(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("file", "channel", "events", "median"),
    [
        ("fcs/flowio_3FITC.fcs", "FL1-H", 94569, 14.075),
        ("fcs/flowio_data1.fcs", "FL1-H", 13367, 9.647),
        ("fcs/coulter.lmd", "FL1 Log", 18110, 0.1772),
        ("fcs/calibur_A02.fcs", "FL1-H", 37395, 1.0),
        ("fcs/cytek_xp5.fcs", "FL1", 23126, 2.916),
        ("fcs/macsquant31_dupnames.fcs", "FL7-A", 8129, 29.517),
        ("fcs/cyflow_cube8.fcs", "FL1", 725, 15),
        ("fcs/fortessa.fcs", "FITC-A", 11585, 1.56),
        ("fcs/cyan.fcs", "FL 1 Log", 5789, 285.55),
        ("fcs/systemII_bits.lmd", "FL1 LOG", 10358, 1.446),
        ("fcs/RFP_Well_A3.fcs", "Y2-A", 10000, 82.575),
        ("fcs/tasbe_blank.fcs", "FITC-A", 10000, 3.48),
        ("fcs/tasbe_eyfp.fcs", "FITC-A", 10000, 9.57),
        ("dose/sample010.fcs", "FL1", 31991, 66.71),
    ],
)
def test_public_files(outside_data, file, channel, events, median):
    values = cn.read_flow(outside_data / file).events[channel]
    assert len(values) == events
    assert values.median() == pytest.approx(median, rel=3e-4)


def test_the_dose_series_rises(outside_data):
    medians = [cn.read_flow(file).events["FL1"].median() for file in sorted(outside_data.glob("dose/*.fcs"))]
    assert len(medians) == 11
    assert medians[:-1] == sorted(medians[:-1])  # the highest dose has levelled off


@pytest.mark.parametrize(
    "name", ["flowio_data1.fcs", "fortessa.fcs", "cyflow_cube8.fcs", "systemII_bits.lmd"]
)
def test_every_value_agrees_with_flowio(outside_data, name):
    from flowio import FlowData

    path = outside_data / "fcs" / name
    np.testing.assert_allclose(cn.read_flow(path).events, FlowData(path).as_array(), rtol=1e-12)


@pytest.mark.parametrize(
    "quirk",
    [
        {},
        {"order": "big"},
        {"bits": 24},
        {"bits": 24, "order": "big"},
        {"bits": [32, 16]},
        {"bits": 64},
        {"slip": 1},
        {"slip": -1},
        {"offsets": "text"},
        {"offsets": "header", "version": "2.0", "TOT": None},
        {"BEGINDATA": 1020, "ENDDATA": 1035},
        {"P2E": "4,0"},
        {"P1G": " ", "P1S": "", "P2G": 8},
        *({"mark": mark} for mark in "\\|*.+?^(]!\f\n"),
    ],
    ids=str,
)
def test_quirks_change_nothing(read, quirk):
    flow = read(fcs(COLUMNS, **{"kind": "I", "bits": 16, "P2E": "4,1"} | quirk))
    assert flow.events.to_dict("list") == {"FSC": COLUMNS["FSC"], "FL1": pytest.approx(LOGS)}
    assert flow.channel("FL1").saturated.tolist() == [False, False, False, True]
    assert flow.channel("FL1").floored.tolist() == [True, False, False, False]
    assert (flow.channel("FSC").step, flow.channel("FL1").log_step) == (1, 4 / 1024)


def test_gain_time_step_and_flag_bits(read):
    flow = read(fcs({"FSC": [8 + 2**15], "Time": [300]}, kind="I", bits=16, P1G=4, P2G=0.01, TIMESTEP=0.01))
    assert flow.values.tolist() == [[2, 3]]


@pytest.mark.parametrize(("kind", "bits"), [("F", 32), ("D", 64)])
def test_floats_are_linear_whatever_their_amplifier(read, kind, bits):
    flow = read(fcs({"FL1": [-2.5, 3, np.nan, 1023]}, kind=kind, bits=bits, P1E="4,1"))
    channel = flow.channel("FL1")
    assert channel.values.tolist() == [-2.5, 3, 1023]
    assert [channel.counts[key] for key in ("missing", "saturated", "not_positive")] == [1, 1, 1]


def test_floats_beyond_their_stated_range_are_measurements(read):
    assert not read(fcs({"FL1": [5, 2000, 3000]})).channel("FL1").saturated.any()
    assert read(fcs({"FL1": [2000, 3000, 3000]})).channel("FL1").upper == 3000


@pytest.mark.parametrize("mark", "/\\|*")
def test_keywords_keep_their_text(read, mark):
    label = f"$5 µM{mark}GFP{mark}{mark}A{mark}"
    flow = read(fcs(COLUMNS, mark=mark, P2S=label, CYT="x"))
    assert (flow.keywords["p2s"], flow.keywords["cyt"]) == (label, "x")


def test_a_label_that_is_not_utf_8_spoils_nothing_else(read):
    flow = read(fcs(COLUMNS, P1S="5 uM", P2S="GFP").replace(b"uM", b"\xb5M"))
    assert (flow.keywords["p1s"], flow.channel("GFP").values.tolist()) == ("5 \ufffdM", COLUMNS["FL1"])


def test_header_offsets_may_be_blank(read):
    content = fcs(COLUMNS)
    assert read(content[:26] + b" " * 32 + content[58:]).events.to_dict("list") == COLUMNS


@pytest.mark.parametrize("style", [{}, {"offsets": "text"}, {"TOT": None}])
def test_a_file_without_events_says_so(read, style):
    with pytest.raises(cn.CellNoiseError, match="holds no events"):
        read(fcs({"FSC": []}, **style))


def test_supplemental_keywords(read):
    more = b"/$SPILLOVER/2,FSC,FL1,1,0.5,0,1/"
    flow = read(fcs(COLUMNS, BEGINSTEXT=1056, ENDSTEXT=1055 + len(more)) + more)
    assert flow.spillover.loc["FSC", "FL1"] == 0.5


def test_names(read):
    flow = read(fcs({"A": [1], "B": [2], "C": [3]}, P3N="A", P1S="GFP", P2S="CD4 FITC", P3S="GFP"))
    assert flow.channels == ["A", "B", "A (2)"]
    assert flow.channel(" cd4 fitc").name == flow.channel("b").name == "B"
    with pytest.raises(cn.CellNoiseError, match=r"could be A, A \(2\)"):
        flow.channel("GFP")
    with pytest.raises(cn.CellNoiseError, match="did you mean 'CD4 FITC'"):
        flow.channel("CD4 FTIC")


def test_several_data_sets(read):
    content = fcs(COLUMNS, NEXTDATA=1056) + fcs({"B": [7]}, NEXTDATA=1028) + fcs({"C": [8]})
    assert (len(read(content)), read(content).data_sets) == (4, 3)
    assert read(content, data_set=3).events.to_dict("list") == {"C": [8]}
    with pytest.raises(cn.CellNoiseError, match="no data set 4; the file has 3"):
        read(content, data_set=4)
    with pytest.raises(cn.CellNoiseError, match="cut off"):
        read(content[:1100])


@pytest.mark.parametrize("style", [{}, {"offsets": "text"}, {"offsets": "header", "TOT": None}])
def test_a_cut_off_file_is_refused(read, style):
    content = fcs(COLUMNS, **style)
    for length in [*range(0, 1020, 29), *range(1020, len(content))]:
        with pytest.raises(cn.CellNoiseError):
            read(content[:length])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"TOT": 10**15}, "TOT promises"),
        ({"TOT": 2}, "TOT promises"),
        ({"TOT": -4}, "TOT cannot be '-4'"),
        ({"TOT": 0}, "TOT promises"),
        ({"PAR": 10**12}, "PAR is"),
        ({"PAR": 3}, "P3B is missing"),
        ({"PAR": None}, "PAR is missing"),
        ({"NEXTDATA": -5}, "NEXTDATA"),
        ({"MODE": "U"}, "histograms"),
        ({"DATATYPE": "A"}, "only I, F and D"),
        ({"BYTEORD": "3,4,1,2"}, "BYTEORD"),
        ({"P1B": 10}, "P1B is 10"),
        ({"P1G": "nan"}, "P1G cannot be"),
        ({"version": "3.2"}, "2.0 to 3.1"),
    ],
    ids=str,
)
def test_bad_headers_are_named(read, fault, message):
    with pytest.raises(cn.CellNoiseError, match=rf"a\.fcs.*{message}"):
        read(fcs(COLUMNS, **fault))


def test_mutated_files_are_read_whole_or_refused(read):
    rng, refused = np.random.default_rng(1), 0
    originals = [fcs(COLUMNS, P1G=2), fcs(COLUMNS, kind="I", bits=[24, 16], P2E="4,1")]
    for trial in range(200):
        content = np.frombuffer(originals[trial % 2], np.uint8).copy()
        content[rng.integers(280, size=2)] = rng.choice(list(b"0199 -/,.e\0\xff"), 2)
        try:
            assert read(content.tobytes()).to_dict()["events"] == 4
        except cn.CellNoiseError:
            refused += 1
    assert 0 < refused < 200


def test_event_tables(read):
    flow = read(b"Export\n\nwell;FSC;FL1\nA1;1,5;2\nA1;3;\n", "events.csv")
    assert flow.channels == ["FSC", "FL1"]
    assert (flow.channel("fsc").values.tolist(), flow.channel("FL1").missing) == ([1.5, 3], 1)
    assert cn.read_flow(pd.DataFrame(COLUMNS)).events.to_dict("list") == COLUMNS
    with pytest.raises(cn.CellNoiseError, match="columns 1, 2 are all named 'A'"):
        read(b"A,A\n1,2\n3,4\n", "events.csv")
    with pytest.raises(cn.CellNoiseError, match="row 4 has 'x'"):
        read(b"A,B\n1,2\n3,4\n5,x\n", "events.csv")

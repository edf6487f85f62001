import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import cellnoise as cn
from cellnoise.formats.tables import containers, find_column, numeric_column, read_table

CLEAN = "CFP,YFP\n1234.5,20\n2.25,30\n-3.5,45\n"
VALUES = [[1234.5, 20], [2.25, 30], [-3.5, 45]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="cells.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


def pairs(table):
    return np.column_stack([numeric_column(table, name) for name in ("CFP", "YFP")]).tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , ").lower(),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,\n"),
        "Strain M22\n" + CLEAN,
        "Strain M22,\n2024,\n,\n" + CLEAN,
        "Strain M22, day 2\n\n" + CLEAN,
        "Cells:,3\n" + CLEAN,
        "# made by hand, twice\n# " + CLEAN,
        CLEAN.replace("YFP\n", "YFP\n(a.u.),(a.u.)\n"),
        CLEAN.replace("YFP\n", "YFP\na.u.,-\n"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-", "−"),
        "CFP;YFP\n1.234,5;20\n2,25;30\n-3,5;45\n",
        'CFP,YFP\n"1 234,5",20\n"2,25",30\n"-3,5",45\n',
        '"CFP" "YFP"\n"1" 1234.5 20\n"2" 2.25 30\n"3" -3.5 45\n'.replace(" ", "\t"),
        "CFP,YFP,medium\n1234.5,20,YPD\n2.25,30,SD\n-3.5,45,SC\n",
        "CFP,YFP,strain\n1234.5,20,wt\n2.25,30,ko; 1\n-3.5,45,ko; 2\n",
        'Day 2\nstrain,CFP,YFP\n"a|b",1234.5,20\n"a|b",2.25,30\n"a|c",-3.5,45\n',
        ",CFP,YFP\n0,1234.5,20\n1,2.25,30\n2,-3.5,45\n",
    ],
)
def test_untidy_files_read_like_a_clean_one(read, text):
    assert pairs(read(text)) == VALUES


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        (CLEAN.partition("\n")[2], ["column 1", "column 2"], VALUES),
        ("1,5;2\n3,5;4\n", ["column 1", "column 2"], [[1.5, 2], [3.5, 4]]),
        ("3\n\n5\n", ["column 1"], [[3], [5]]),
        ("Spots\nmRNA count\n3\n5\n", ["mRNA count"], [[3], [5]]),
        ("GFP\n(a.u.)\n3\n5\n", ["GFP"], [[3], [5]]),
        ("Spots\ncounts\n3\n5\n", ["counts"], [[3], [5]]),
        ("mRNA\n>100\n3\n5\n", ["mRNA"], [[">100"], ["3"], ["5"]]),
        ("mRNA\n#DIV/0!\n3\n5\n", ["mRNA"], [["#DIV/0!"], ["3"], ["5"]]),
        ("level\n3,5\n5\n6,25\n", ["level"], [[3.5], [5], [6.25]]),
        ("level\n3,5\n5,5\n6,25\n", ["level"], [[3.5], [5.5], [6.25]]),
        ("d1\n0.1\n", ["d1"], [[0.1]]),
        ("Ch1: CFP,YFP\n1,2\n3,4\n", ["Ch1: CFP", "YFP"], [[1, 2], [3, 4]]),
        ("id,0,5,10\na,1,2,4\nb,2,1,3\n", ["id", "0", "5", "10"], [["a", 1, 2, 4], ["b", 2, 1, 3]]),
        ("a,1,2,4\nb,2,1,3\n", [f"column {n}" for n in (1, 2, 3, 4)], [["a", 1, 2, 4], ["b", 2, 1, 3]]),
        ("Day 1\nfile,drug\na,None\nb,IPTG\n", ["file", "drug"], [["a", "None"], ["b", "IPTG"]]),
    ],
)
def test_the_header_is_found(read, text, names, values):
    table = read(text)
    assert list(table.columns) == names
    assert table.to_numpy().tolist() == values


def test_the_header_can_be_given(read):
    assert pairs(read("by,hand\n" + CLEAN, header=2)) == VALUES
    assert list(read("0,2,4\n5,6,9\n", header=1).columns) == ["0", "2", "4"]


@pytest.mark.parametrize("text", ["a;b\n1,234;5\n", "a\tb\n1,234\t5\n", 'a,b\n"1,234",5\n'])
def test_an_ambiguous_number_is_never_guessed(read, text):
    with pytest.raises(cn.CellNoiseError, match=r"row 2 has '1,234'.*decimal="):
        numeric_column(read(text), "a")
    assert [numeric_column(read(text, decimal=mark), "a")[0] for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize(
    "rows", ["985\t1\n" * 400 + "1.175\t1\n", "1.175\t1\n" * 400 + "985\t1\n"], ids=["up", "down"]
)
def test_points_beside_whole_hundreds_may_be_thousands(read, rows):
    with pytest.raises(cn.CellNoiseError, match=r"'1\.175'.*decimal="):
        numeric_column(read("a\tb\n" + rows), "a")
    assert set(read("a\tb\n" + rows, decimal=",")["a"]) == {985, 1175}


def test_three_decimals_beside_a_column_of_hundreds_are_decimals(read):
    assert read("area\tmean\n985\t1.175\n640\t23.100\n")["mean"].tolist() == [1.175, 23.1]


def test_one_mistyped_mark_does_not_make_thousands(read):
    with pytest.raises(cn.CellNoiseError, match="decimal="):
        numeric_column(read("a\tb\n" + "1.234\t5\n" * 20 + "1.125\t5,5\n"), "a")


def test_a_mark_that_shows_late_is_found(read):
    table = read("a;b\n" + "1;2\n" * 1000 + "1,5;2\n")
    assert table["a"].sum() == 1001.5
    assert table["b"].dtype == np.int64


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN + "\n#DIV/0!,4\n", "row 8 has '#DIV/0!'"),
        (CLEAN.replace("1234.5,20", "\nlost,20"), "row 3 has 'lost'"),
        (CLEAN.replace("1234.5,20", "lost,lost"), "row 2 has 'lost'"),
        (CLEAN + ",4\n", "row 5 has no value"),
        (CLEAN + "inf,4\n", "row 5 is infinite"),
        (CLEAN + '"1,5",4\n', "row 5 has '1,5'"),
        (CLEAN + "1,5,4\n", "row 5 has more values"),
        (CLEAN + "1,5\n" * 400 + "1,5,4\n", "row 405 has more values"),
        (CLEAN + '"1,5\n', "unclosed quote"),
        ("CFP,YFP\nTrue,1\nFalse,2\n", "row 2 has 'True'"),
        ("CFP,CFP,YFP\n1,2,3\n", "columns 1, 2 are all named 'CFP'"),
        ("id,CFP,YFP\na,1,2\nb,3,4\nTotal,4,6\n", "row 4 is a summary"),
        (" ,Label,CFP\n1,a,1\n2,a,3\n3,Mean,2\n4,SD,1\n5,Min,1\n6,Max,3\n", "row 4 is a summary"),
        ("CFP,YPF\n1,2\n", "unknown column 'YFP'; did you mean"),
        ("CFP,YFP\n", "no rows"),
        ("\n", "empty"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        pairs(read(text))


def test_missing_values_are_kept_on_request(read):
    values = numeric_column(read("a,b\n1,2\nNA,3\n ,4\n"), "A", missing=True)
    np.testing.assert_array_equal(values, [1, np.nan, np.nan])


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("xz", lzma), ("bz2", bz2)])
def test_compressed_files(read, monkeypatch, suffix, module):
    packed, name = module.compress(CLEAN.encode()), f"cells.csv.{suffix}"
    assert pairs(read(packed, name)) == VALUES
    with pytest.raises(cn.CellNoiseError, match="cannot unpack"):
        read(packed[:-10], name)
    monkeypatch.setattr(containers, "MOST_BYTES", 1000)
    with pytest.raises(cn.CellNoiseError, match="unpacked, it is larger"):
        read(module.compress(CLEAN.encode() * 100), name)


def test_a_zip_holds_one_table(tmp_path):
    path = tmp_path / "cells.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("cells.csv", CLEAN)
        archive.writestr("__MACOSX/._cells.csv", "x")
    assert pairs(read_table(path)) == VALUES
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", CLEAN)
    with pytest.raises(cn.CellNoiseError, match=r"cells\.csv, more\.csv"):
        read_table(path)


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "cells.xlsx"
    book.active.append(["Measured on Monday"])
    sheet = book.create_sheet("M22")
    for row in [["Title"], [], ["CFP", "YFP"], *VALUES]:
        sheet.append(row)
    book.save(path)
    assert pairs(read_table(path)) == VALUES
    book.copy_worksheet(sheet)["A5"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(cn.CellNoiseError, match="M22, M22 Copy; name one"):
        read_table(path)
    with pytest.raises(cn.CellNoiseError, match="row 5 has '#DIV/0!'"):
        pairs(read_table(path, sheet="M22 Copy"))


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_number_in_a_workbook_is_never_taken_for_thousands(tmp_path, decimal):
    frame = pd.DataFrame({"wells": ["1,2", "3,4"], "level": [1.234, 5.678]})
    frame.to_excel(tmp_path / "cells.xlsx", index=False)
    assert read_table(tmp_path / "cells.xlsx", decimal=decimal)["level"].tolist() == [1.234, 5.678]


def test_a_workbooks_numbers_do_not_settle_the_mark_of_its_text(tmp_path):
    pd.DataFrame({"a": [1.5, 2.5], "b": ["1,234", "2,468"]}).to_excel(
        file := tmp_path / "a.xlsx", index=False
    )
    with pytest.raises(cn.CellNoiseError, match="'1,234' is stored as text"):
        read_table(file)
    assert read_table(file, decimal=",").to_numpy().tolist() == [[1.5, 1.234], [2.5, 2.468]]


def test_a_late_decimal_comma_makes_points_thousands(tmp_path):
    (file := tmp_path / "a.tsv").write_text("a\tb\n" + "1\t2\n" * 400 + "1,5\t12.345\n")
    assert read_table(file).iloc[-1].tolist() == [1.5, 12345]


def test_a_dataframe_is_tidied_and_left_unchanged():
    frame = pd.DataFrame({" cfp ": ["1234.5", " 2.25", -3.5], "YFP": [20, 30, 45]})
    before = frame.copy()
    table = read_table(frame)
    assert pairs(table) == VALUES
    assert find_column(table, "cyan", "CFP") == "cfp"
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("trackmate7_spots.csv", {"skiprows": [1, 2, 3]}),
        ("erk_long.csv.gz", {}),
        ("erk_wide.csv.gz", {}),
        ("cellprofiler_cptrackr.tsv.xz", {"sep": "\t"}),
    ],
)
def test_public_exports_match_pandas_told_the_layout(outside_data, name, options):
    path = outside_data / "tracks" / name
    pd.testing.assert_frame_equal(read_table(path).reset_index(drop=True), pd.read_csv(path, **options))


def test_labels_stay_as_written_and_do_not_decide_the_decimal_mark(read):
    table = read("id;level\n1.1;2,5\n1.10 ;3\n01;4\n", text=lambda name: name == "id")
    assert table.to_numpy().tolist() == [["1.1", 2.5], ["1.10", 3], ["01", 4]]

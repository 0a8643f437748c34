"""Tables as people and spreadsheets save them read as clean ones do."""

import io

import numpy as np
import pandas as pd
import pytest

from regrow import RegrowError
from regrow.dataset import read_dataset
from regrow.table import TableFile

CLEAN = "size,weight,room,kind\n1.5,1200,hall,cat\n2.25,,attic,dog\n-3,4500.5,hall,cat\n"
CLEAN += "4,7,hall,dog\n5,8,attic,cat\n6,9,attic,dog\n"
LINES = CLEAN.splitlines(keepends=True)


def read(tmp_path, content, target="kind", ignore=(), decimal=None, encoding=None, notes=None):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(
        TableFile(tmp_path / "t.csv", decimal, encoding),
        target,
        ignore,
        "auto",
        (notes if notes is not None else []).append,
    )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ";\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace(",,", ",N/A,"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("5,8,attic,cat", "5,8,Attic,CAT"),
        CLEAN.upper().replace("HALL", "hall").replace("ATTIC", "attic").replace("CAT", "cat").replace("DOG", "dog"),
        "Pets of 2024\n\n" + CLEAN,
        "Pets,,,\nExported by the clinic, in May,,\n" + CLEAN,
        "".join(LINES[:3] + LINES[:1] + LINES[3:]),
        "".join(f"{number - 1 if number else ''},{line}" for number, line in enumerate(LINES)),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
    ],
)
def test_it_reads_as_the_clean_file(tmp_path, content):
    data = read(tmp_path, content)
    expected = [[1.5, 1200, 1], [2.25, np.nan, 0], [-3, 4500.5, 1], [4, 7, 1], [5, 8, 0], [6, 9, 0]]
    np.testing.assert_array_equal(data.features, expected)
    assert data.labels.tolist() == ["cat", "dog"] * 3
    assert data.categories == ((), (), ("attic", "hall"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (LINES[0], "header and no rows"),
        (CLEAN.replace("kind", "sort"), "No column is named 'kind'.*'sort'"),
        ("".join(LINES[1:]), "no header row"),
        (CLEAN + "Total,5724.5,,6\n", "Line 8 .*row of sums"),
        (CLEAN + "7,8\n", "Line 8 .* has 2 fields"),
        (CLEAN.replace("4,7", "4,7 kg"), "Line 5 .*'7 kg' for 'weight'"),
        (CLEAN.replace("4,7", "4,1e60"), "Line 5 .*too large"),
        (CLEAN.replace("room", "size"), "two columns named 'size'"),
        (CLEAN.replace("hall", "2024-01-02").replace("attic", "3/1/2024"), "dates.*--ignore room"),
        ("size;kind\n1,200;cat\n3,400;dog\n", "Line 2 .*'1,200'.*--decimal"),
        (CLEAN.replace("cat", "고양이").encode("cp949"), "--encoding"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(RegrowError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(("decimal", "expected"), [(",", [1.25, 3.5]), (".", [1250, 3500])])
def test_the_decimal_option_settles_it(tmp_path, decimal, expected):
    assert read(tmp_path, "size;kind\n1,250;cat\n3,500;dog\n", decimal=decimal).features["size"].tolist() == expected


@pytest.mark.parametrize(("saved", "named"), [("utf-8", None), ("utf-16", None), ("cp949", "cp949")])
def test_korean_labels_read_unchanged(tmp_path, saved, named):
    assert read(tmp_path, CLEAN.replace("cat", "고양이").encode(saved), encoding=named).labels[0] == "고양이"


def test_rows_without_a_label_are_left_out_aloud(tmp_path):
    notes = []
    assert len(read(tmp_path, CLEAN + "7,8,hall,\n", notes=notes).labels) == 6
    assert any("1 rows have no 'kind'" in note for note in notes)


def test_the_targets_values_choose_the_task(tmp_path):
    assert not read(tmp_path, CLEAN, "size").classifies
    assert read(tmp_path, "a,b\n0.5,10\n0.7,30\n", "b").labels.tolist() == [10, 30]
    assert read(tmp_path, "a,b\n0.5,None\n0.7,a\n0.9,A\n", "b").labels.tolist() == ["None", "a", "A"]


def test_a_spreadsheet_reads_as_the_clean_file(tmp_path):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Pets of 2024"], [], *pd.read_csv(io.StringIO(CLEAN), header=None, keep_default_na=False).to_numpy()]:
        book.active.append([float(cell) if cell[-1:].isdigit() and len(row) > 1 else cell for cell in row])
    book.save(tmp_path / "t.xlsx")
    clean = read(tmp_path, CLEAN)
    assert read_dataset(TableFile(tmp_path / "t.xlsx"), "kind", (), "auto", print).features.equals(clean.features)
    book.create_sheet("Notes").append(["Ask the vet"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(RegrowError, match=r"t\.xlsx#Sheet"):
        read_dataset(TableFile(tmp_path / "t.xlsx"), "kind", (), "auto", print)
    assert read_dataset(TableFile(tmp_path / "t.xlsx#sheet"), "kind", (), "auto", print).features.equals(clean.features)
    with pytest.raises(RegrowError, match="does not open as a spreadsheet"):
        read(tmp_path, (tmp_path / "t.xlsx").read_bytes()[:900])


def test_captures_are_labelled_by_their_names_and_cut_at_blank_lines(tmp_path):
    (tmp_path / "punch.csv").write_bytes(b"aX,aY\r\n1,2\r\n3,4\r\n\r\n5,6\r\n")
    (tmp_path / "punch.2.csv").write_bytes(b"AY;AX\n8;7\n")
    (tmp_path / "wave.txt").write_bytes(b"ax,ay\r\r\n9,10\r\r\n11,12\r\r\n")
    data = read_dataset(TableFile(tmp_path), None, (), "auto", print)
    assert data.features[["AX", "AY"]].to_numpy().tolist() == [[7, 8], [1, 2], [3, 4], [5, 6], [9, 10], [11, 12]]
    assert data.labels.tolist() == ["punch"] * 4 + ["wave"] * 2
    assert data.breaks.tolist() == [True, True, False, True, True, False]
    (tmp_path / "wave.txt").write_text("aX,aY\n1,2\n3,4\n5,x\n")
    with pytest.raises(RegrowError, match=r"Line 4 of .*wave\.txt"):
        read_dataset(TableFile(tmp_path), None, (), "auto", print)

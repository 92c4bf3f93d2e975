import datetime
import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from automl_ens.cli.tables import reader
from automl_ens.cli.tables.numbers import NumberReader, number_columns
from automl_ens.cli.tables.reader import read_batches, read_table
from automl_ens.cli.tables.source import Source
from automl_ens.cli.tables.writer import check_outputs, write_table

CLEAN = 'id,name,price,label\n007,"Lee, Ann",1234.5,NA\n008,Zoë,0.25,None\n009,Bo,,yes\n010,Al,-3,yes\n'
SEMICOLONS = "id;name;price;label\n007;Lee, Ann;1234,5;NA\n008;Zoë;0,25;None\n009;Bo;;yes\n010;Al;-3;yes\n"
EXPECTED = {
    "id": ["007", "008", "009", "010"],
    "name": ["Lee, Ann", "Zoë", "Bo", "Al"],
    "price": [1234.5, 0.25, np.nan, -3],
    "label": ["NA", "None", "yes", "yes"],
}


def values(name, **options):
    table = read_table(Source(str(name), **options))
    return NumberReader().read(table, number_columns(table)).reset_index(drop=True)


def assert_clean(name, **options):
    pd.testing.assert_frame_equal(values(name, **options), pd.DataFrame(EXPECTED))


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234,5", "1.234,5"),
    "thousands spaces": SEMICOLONS.replace("1234,5", "1\u202f234,5"),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("0.25", '"0,25"'),
    "tabs": SEMICOLONS.replace(";", "\t"),
    "pipes": SEMICOLONS.replace(";", "|"),
    "space after separator": SEMICOLONS.replace(";", "; "),
    "empty rows": "\n" + CLEAN.replace("\n009", "\n\n,,,\n  \n009") + ",,,\n\n",
    "row of dashes": CLEAN.replace("\n007", "\n---,,-,\n007"),
    "title": "Sales, by person\n\n" + CLEAN,
    "padded title": "Sales;;;\n;;;\n" + SEMICOLONS,
    "export details": "Exported by,Ann\nOn,2024-01-01\n" + CLEAN,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty last column": CLEAN.replace("\n", ",\n"),
    "separator after the header only": CLEAN.replace("label", "label,"),
    "spaces in the header": CLEAN.replace("name,", "name ,"),
    "repeated header": CLEAN.replace("\n009", "\nid,name,price,label\n009"),
    "totals": CLEAN + "Total,,1231.75,\n",
    "typographic minus": CLEAN.replace("-3", "\u22123"),
    "accountant's minus": CLEAN.replace("-3", "(3)"),
    "trailing minus": CLEAN.replace("-3", "3-"),
    "spreadsheet error": CLEAN.replace("Bo,", "Bo,#DIV/0!"),
    "missing mark": CLEAN.replace("Bo,", "Bo,n/a"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(save, how):
    assert_clean(save(SAVED[how]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n", "header but no rows"),
        (CLEAN + "011,Cy\n", "line 6: found 2 cells in a table of 4"),
        (CLEAN + "011,Cy, Jr,5,\n", "line 6: found 5 cells in a table of 4"),
        (CLEAN + '011,"Cy,5,yes\n012,Di,6,yes\n', "line 6: a quotation mark"),
        ("a,b,a\n1,2,3\n", "2 columns named 'a'"),
        ("a,b,,d,e\n1,2,3,4,5\n", "line 2: column 3 holds '3' but has no name"),
        ("a,b\nkg,-\n1,2\n3,4\n", "line 2: 'kg', '-' stand above columns of numbers"),
        ("a;b\nx;1.234\ny;12\n", "line 2: '1.234' in column 'b' .* --decimal"),
        ("a\tb\nx\t12\ny\t1,234\n", "line 3: '1,234' in column 'b' .* --decimal"),
        (CLEAN.encode("cp1252"), "not UTF-8 text.* --encoding"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(save, content, cause):
    with pytest.raises(ValueError, match=cause):
        values(save(content))


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("a;b\n1;1,234\n2;5\n", ",", 1.234),
        ("a;b\n1;1.234\n2;5\n", ",", 1234),
        ("a;b\n1;1.234\n2;5\n", ".", 1.234),
        ("a;b\n1;1,234\n2;0,5\n", None, 1.234),
        ("a;b\n1,5;1.234\n2;5\n", None, 1234),
        ("a;b\n1,5;1.234\n2;5.5\n", None, 1.234),
        ("a,b\n1,1.234\n2,5\n", None, 1.234),
        ("a\tb\n1\t1.234\n2\t5\n", None, 1.234),
    ],
)
def test_three_digits_after_a_mark_follow_the_column_then_the_flag_then_the_file(
    save, content, decimal, expected
):
    assert values(save(content), decimal=decimal)["b"][0] == expected


def test_a_later_batch_keeps_the_decimal_mark_of_an_earlier_one(save, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_CELLS", 2)
    numbers = NumberReader()
    batches = read_batches(Source(str(save("a;b\nx;0,5\ny;1,234\nz;1.234\n"))))
    assert [numbers.read(batch, ["b"])["b"].item() for batch in batches] == [0.5, 1.234, 1234]


def test_long_whole_numbers_and_lists_stay_as_written(save):
    found = values(save('id,tags\n9007199254740993001,"1,2,3"\n9007199254740993002,"4,5"\n'))
    assert found.to_dict("list") == {
        "id": ["9007199254740993001", "9007199254740993002"],
        "tags": ["1,2,3", "4,5"],
    }


def test_one_column_and_line_breaks_in_cells(save):
    assert values(save('text\n"one\ntwo"\nthree\n'))["text"].tolist() == ["one\ntwo", "three"]


def test_a_named_encoding_is_used(save):
    assert_clean(save(CLEAN.encode("utf-16")), encoding="utf-16")


def test_compressed_files(save, tmp_path):
    assert_clean(save(gzip.compress(SEMICOLONS.encode()), "table.CSV.GZ"))
    with zipfile.ZipFile(tmp_path / "one.zip", "w") as archive:
        archive.writestr("data/table.csv", CLEAN)
        archive.writestr("__MACOSX/data/._table.csv", "resource fork")
    assert_clean(tmp_path / "one.zip")


def test_an_archive_of_several_files_needs_a_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("test.csv", "a,b\n1,2\n")
        archive.writestr("train.csv", CLEAN)
    assert_clean(f"{tmp_path / 'all.zip'}:train.csv")
    with pytest.raises(ValueError, match=r"holds the files 'test\.csv', 'train\.csv'"):
        values(tmp_path / "all.zip")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.parquet", "t.xlsx"])
def test_a_damaged_file_is_refused(save, name):
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        values(save(gzip.compress(CLEAN.encode())[:-12], name))


def test_workbooks(tmp_path):
    book = tmp_path / "book.xlsx"
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"Sales in May": []}).to_excel(writer, sheet_name="train", index=False, startcol=1)
        pd.DataFrame(EXPECTED).to_excel(writer, sheet_name="train", index=False, startrow=2, startcol=1)
        days = pd.DataFrame({"id": [7], "day": [datetime.date(2024, 2, 1)]})
        days.to_excel(writer, sheet_name="days", index=False)
    assert_clean(f"{book}:train")
    assert read_table(Source(f"{book}:days")).cells.to_numpy().tolist() == [["7", "2024-02-01"]]
    with pytest.raises(ValueError, match="holds the sheets 'train', 'days'"):
        values(book)


@pytest.mark.parametrize("ids", [pd.RangeIndex(5, 8, name="id"), pd.Index([2**62 + 1, 3, 1], name="id")])
def test_parquet_keeps_types_and_a_named_index(tmp_path, monkeypatch, ids):
    monkeypatch.setattr(reader, "BATCH_CELLS", 2)
    pd.DataFrame({"x": [0.5, 1.5, 2.5]}, ids).to_parquet(tmp_path / "t.parquet")
    assert values(tmp_path / "t.parquet").to_dict("list") == {"id": ids.tolist(), "x": [0.5, 1.5, 2.5]}


@pytest.mark.parametrize("name", ["o.csv", "o.tsv", "o.csv.gz", "o.zip", "o.parquet"])
def test_what_is_written_reads_back(tmp_path, name):
    frame = pd.DataFrame(EXPECTED)
    write_table(tmp_path / name, [frame[:1], frame[1:]])
    assert_clean(tmp_path / name)


def test_a_failed_write_leaves_the_earlier_file(save, tmp_path):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise ValueError("a bad row")

    with pytest.raises(ValueError, match="a bad row"):
        write_table(save("earlier"), frames())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_outputs_that_cannot_be_written_are_refused(save, tmp_path):
    train = save(CLEAN)
    (tmp_path / "link.csv").hardlink_to(train)
    for outputs, cause in [
        ({"--out": tmp_path / "link.csv"}, "would overwrite an input"),
        ({"--out": tmp_path / "a.csv", "--oof": tmp_path / "a.csv"}, "would overwrite the output of --out"),
        ({"--out": tmp_path / "no" / "a.csv"}, "there is no folder"),
        ({"--out": tmp_path}, "it is a folder"),
        ({"--out": tmp_path / "a.xlsx"}, "tables are written as"),
    ]:
        with pytest.raises(ValueError, match=cause):
            check_outputs(outputs, [train])

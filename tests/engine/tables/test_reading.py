import gzip
import io
import re
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest

from engine import Audience, InputError, read_table
from engine.tables import limits

HEADER = "id,city,spend,joined,member"
ROWS = ["007,Köln,1234.5,2025-03-14,yes", "7,Århus,20,2024-11-02,no", "NA,Köln,,2023-01-25,yes", "x,Nice,-3.25,,no"]
CLEAN = "\n".join([HEADER, *ROWS, ""])


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


TYPED = pd.read_csv(
    io.StringIO(CLEAN), dtype={"id": str}, keep_default_na=False, na_values=[""], parse_dates=["joined"]
)
CELLS = [list(TYPED), *TYPED.astype(object).where(TYPED.notna(), None).values.tolist()]
FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,5").replace("3.25", "3,25"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "titles": "Customer report\nExported:,2026-01-01\n\n" + CLEAN,
    "padded titles": "Report,,,,\n,,,,\nWho,,Money,,\n" + CLEAN,
    "footer": CLEAN + "Total,,1251.25,,\n\nReport\nMade by the shop, all rights reserved\n".replace("shop,", "shop"),
    "title with separators": "Customers, all shops, by city, with spend, 2026-01-01\n" + CLEAN,
    "statistics": CLEAN + "Total: 4 customers,,1251.25,,\nAverage,,417,,\n\nMade by the shop, 3 March, 10:00\n\x1a",
    "line break at the end": CLEAN.removesuffix("no\n") + '"no\n"\n',
    "gaps": "\n".join([HEADER, ROWS[0], "", "   ", ROWS[1], ",,,,", *ROWS[2:], ",,,,", ""]),
    "header again": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separator": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "spaces": CLEAN.replace(",", " , "),
    "guarded ids": CLEAN.replace("007,", "'007,").replace("\n7,", '\n"=""7""",'),
    "spellings": CLEAN.replace("1234.5", '"$1,234.50"')
    .replace("-3.25,,no", "(3.25),n/a,FALSE")
    .replace("n,,", "n,NULL,"),
    "worded dates": CLEAN.replace("2025-03-14", "14 Mar 2025").replace("2024-11-02", '"Nov 2, 2024"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"a/customers.csv": CLEAN, "__MACOSX/a/._customers.csv": "x"}),
    "xlsx": workbook(People=[["Report"], [], *CELLS]),
    "zipped xlsx": zipped(book=workbook(People=CELLS)),
    "parquet": TYPED.to_parquet(),
    "gzipped parquet": gzip.compress(TYPED.to_parquet()),
}


pytestmark = pytest.mark.filterwarnings("ignore:.*is not Unicode")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_files_audience(form):
    data = FORMS[form]
    audience = Audience.from_frames(read_table(data if isinstance(data, bytes) else data.encode()), "id")
    assert list(audience.ids) == ["007", "7", "NA", "x"]
    expected = TYPED.drop(columns="id").astype({"city": "category", "joined": "M8[us]"}).assign(member=[1.0, 0, 1, 0])
    pd.testing.assert_frame_equal(audience.features, expected, check_categorical=False)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("plain_rows", [0, 150_000])
def test_accents_anywhere_in_a_long_file(encoding, plain_rows):
    text = "id,city\n" + "1,Leeds\n" * plain_rows + "2,Zürich é\n" * 120_001
    assert set(read_table(text.encode(encoding)).city) - {"Leeds"} == {"Zürich é"}


@pytest.mark.parametrize(
    ("word", "encoding"), [("Łukasz", "cp1250"), ("Иван", "cp1251"), ("山田", "cp932"), ("plain", "utf-16-le")]
)
def test_a_named_encoding_holds_for_what_is_not_unicode(word, encoding):
    for data in (f"id,n\n{word},1\n".encode(encoding), f"id,n\n{word},1\n".encode())[: 1 + (not word.isascii())]:
        assert read_table(data, encoding=encoding).id[0] == word


def test_an_assumed_encoding_is_said_and_one_that_cannot_be_is_refused():
    with pytest.warns(UserWarning, match="a.csv is not Unicode.*cp1252"):
        read_table("id\nŁukasz\n".encode("cp1250"), name="a.csv")
    with pytest.raises(InputError, match="neither Unicode nor cp1252. Name its encoding"):
        read_table("id\nŠťastný\n".encode("cp1250"))
    with pytest.raises(InputError, match="'zip' is not an encoding"):
        read_table(b"id\n1\n", encoding="zip")
    assert read_table("id\n€1\n".encode()).id[0] == "€1"


def test_a_frame_that_was_read_can_be_saved():
    frame = read_table(CLEAN.encode(), day_first=True)
    assert pd.read_parquet(io.BytesIO(frame.to_parquet())).pipe(Audience.from_frames, "id").ids[0] == "007"


def stray(place, value=None, sheet="People"):
    """A small table, and a bold cell elsewhere. The sheet's stated extent is left as the small table's."""
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(People=CELLS))), io.BytesIO()
    cell = book[sheet][place]
    cell.value, cell.font = value, openpyxl.styles.Font(bold=True)
    book.save(file)
    archive = zipfile.ZipFile(file)
    extent = rb"\g<0>" if value is None else b'<dimension ref="A1:E5"'
    return zipped(**{n: re.sub(rb'<dimension ref="[\w:]+"', extent, archive.read(n)) for n in archive.namelist()})


@pytest.mark.parametrize("place", ["XFD1048576", "AW1000000", "XFD300"])
def test_a_stray_cell_counts_only_if_it_holds_a_value(place):
    clean = read_table(workbook(People=CELLS))
    assert read_table(stray(place)).equals(clean) and read_table(stray(place, sheet="Sheet")).equals(clean)
    assert read_table(stray(place, "x", "Sheet"), "People").equals(clean)
    with pytest.raises(InputError, match=f"sheet 'People' has values as far out as .* column {place[:2]}"):
        read_table(stray(place, "x"))


def test_short_rows_keep_their_place():
    assert read_table(b"id,a,b\n1,x,y\n2,x\n3,x,y\n4,x,y\n").fillna("").values.tolist()[1:3] == [
        ["2", "x", ""],
        ["3", "x", "y"],
    ]


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        ("id\nauth0|a1\nauth0|b2", {"id": ["auth0|a1", "auth0|b2"]}),
        (",id\n0,a\n1,b", {"Column 1": ["0", "1"], "id": ["a", "b"]}),
        ("Kunden, Stand März\nid;x\na;1,5\nb;2,5", {"id": ["a", "b"], "x": ["1,5", "2,5"]}),
    ],
)
def test_narrow_tables(data, columns):
    assert read_table(io.StringIO(data)).to_dict("list") == columns


def test_ids_in_a_parquet_index():
    assert list(read_table(pd.DataFrame({"x": [5, 6]}, pd.RangeIndex(3, 5, name="id")).to_parquet()).id) == [3, 4]


def test_two_columns_under_export_details():
    frame = read_table(b"Exported by,Shop\nDate,2026-01-01\n\ncustomer_id,outcome\nc1,1\nc2,\n")
    assert frame.fillna("").to_dict("list") == {"customer_id": ["c1", "c2"], "outcome": ["1", ""]}


@pytest.mark.parametrize("data", [workbook(A=[["x"], [1]], B=[["y"], [2]]), zipped(A="x\n1", B="y\n2")])
def test_sheets_are_picked(data):
    with pytest.raises(InputError, match="Pick the sheet: A, B"):
        read_table(data)
    assert read_table(data, "B").to_dict("list") == {"y": ["2"]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b",,\n,,\n", "is empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(50), "not a table"),
        (b'{"id": 1}', "not a table"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged"),
        (zipped(a=CLEAN)[:-30], "damaged"),
        (TYPED.to_parquet()[:-30], "damaged"),
        (b"id,city\n1,Nice\n2,Rome, Italy\n3,Oslo\n", "row 3: '2,Rome,Italy' has more cells"),
        (b'id,city,n\n1,"Nice,1\n2,Rome,2\n', "never closed"),
        (b'id,city\n1,"Nice\n2,Rome\n', "never closed"),
        (b"x" * 2**21, "characters in one row"),
        (b",".join(b"c%d" % n for n in range(limits.COLUMNS + 1)), "2,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_refused_with_the_cause(data, message):
    with pytest.raises(InputError, match=f"^data.csv.*{message}"):
        read_table(data, name="data.csv")


def far_cell():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["BXX1000000"] = 1
    book.save(file)
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_oversized_input_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    wide = (b"1," * 500 + b"1\n") * 2**14
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(wide) * 1000)  # 16 GB
    (tmp_path / "rows.gz").write_bytes(gzip.compress(b"1\n" * 2**20) * 64)
    (tmp_path / "far.xlsx").write_bytes(far_cell())
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.BYTES + 1)
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", wide)
        archive.filelist[0].file_size = 2**34
    script = """
import pathlib, resource, sys, psutil
from engine import InputError, read_table
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        read_table(path)
    except InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert done.stdout.count("which is the limit") == 5, done.stdout

import csv
import gzip
import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from ros2_twins.analysis import tables
from ros2_twins.analysis.tables import csv_text, read_diagnoses, read_scores, write_tables
from ros2_twins.errors import TwinsError

HEADER = "anchor,condition,y_r\n"
ROWS = "a1,B_E,0.25\na1,C_E,0.5\nNA,B_E,0\nNA,C_E,1\n"
SCORES = HEADER + ROWS
DIAGNOSES = "anchor,condition,true_site,predicted_site\n1,A,world,none\n1,E,world,sensor\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return save


FORMS = {
    "plain": SCORES,
    "byte-order mark and CRLF": "\ufeff" + SCORES.replace("\n", "\r\n"),
    "carriage returns": SCORES.replace("\n", "\r"),
    "semicolons and decimal commas": SCORES.replace(",", ";").replace(".", ","),
    "quoted decimal commas": SCORES.replace("0.25", '"0,25"'),
    "tabs": SCORES.replace(",", "\t"),
    "spaces": SCORES.replace(",", "  "),
    "a header as a comment": "# " + SCORES,
    "padding": SCORES.replace(",", " , "),
    "letter case": "Anchor,CONDITION,Y R\n" + ROWS.replace("B_E", "b_e").replace("C_E", "C-E", 1),
    "blank rows": SCORES.replace("\n", "\n\n,,\n"),
    "title rows": 'Pilot; "second try\nby anchor, condition\n\n' + SCORES,
    "spare separators": HEADER + ROWS.replace("\n", ",,\n"),
    "other columns": "".join(f"{i or ''},{line},x\n" for i, line in enumerate(SCORES.split())),
    "joined files": SCORES.replace("NA,B_E", HEADER + "NA,B_E"),
    "percentages and exponents": SCORES.replace("0.25", "25%").replace("0.5", "5E-01"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    assert read_scores(saved(text)).to_dict("list") == {
        "anchor": ["a1", "a1", "NA", "NA"],
        "condition": ["B_E", "C_E", "B_E", "C_E"],
        "y_r": [0.25, 0.5, 0, 1],
    }


MISTAKES = [
    (SCORES + "a1,b_e,0.3\n", "rows 2 and 6: anchor 'a1' has two scores for condition B_E"),
    (SCORES + "\nb,C_E,0.3\n", "row 7: anchor 'b' has no row for condition B_E"),
    (SCORES.replace("0.5", "50"), "row 3: y_r is 50.0; it must be a number from 0 to 1"),
    (SCORES.replace("0.5", "-0.1"), "row 3: y_r is -0.1"),
    (SCORES.replace("0.5", "NaN"), "row 3: y_r is 'NaN'"),
    (SCORES.replace("0.5", "0_1"), "row 3: y_r is '0_1'"),
    (SCORES.replace(",0.5", ""), "row 3: y_r is empty"),
    (SCORES.replace("a1,C_E", ",C_E"), "row 3: anchor is empty"),
    (SCORES.replace("0.5", "0,5"), "row 3: there are more values than the header has names"),
    ("anchor,condition,y_r,remark\n1,A,0,93,\n", "row 2: there are more values"),
    ('anchor,condition,y_r,remark\n1,A,0,"odd\n2,A,0,\n', "row 2: .* check the quotes"),
    (SCORES.replace("NA", "A1"), "rows 2 and 4: anchor 'a1' and 'A1' differ only in spelling"),
    (SCORES.replace("a1", "7").replace("NA", "07.0"), "'7' and '07.0' differ only in spelling"),
    ("a,B_E,0\na,C_E,1\n" + SCORES, "row 1: there is data above the header in row 3"),
    ("0,B_E,0\n0,C_E,1\n" + SCORES, "row 1: there are numbers with no column names above"),
    ("anchor,condition,y_r,Y_R\n1,A,0,1\n", "two columns are named 'y_r'"),
    (SCORES.replace("y_r", "score"), "there is no column 'y_r'; it needs a header"),
    (DIAGNOSES, "give the scores first"),
    ("", "has no header"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named_with_its_file_and_row(saved, text, message):
    with pytest.raises(TwinsError, match=rf"table\.csv.*{message}"):
        read_scores(saved(text))


def test_sites_are_read_in_any_case_and_only_a_prediction_may_be_none(saved):
    table = read_diagnoses(saved(DIAGNOSES.replace("none", "None").replace("world", "WORLD")))
    assert table.true_site.tolist() == ["world", "world"]
    assert table.predicted_site.tolist() == ["none", "sensor"]
    with pytest.raises(
        TwinsError, match=r"row 3: predicted_site is 'camera'; valid values: .*none"
    ):
        read_diagnoses(saved(DIAGNOSES.replace("sensor", "camera")))
    with pytest.raises(TwinsError, match="row 2: true_site is 'none'"):
        read_diagnoses(saved(DIAGNOSES.replace("world", "none")))


def test_an_episode_column_is_kept_as_text_in_diagnoses_only(saved):
    text = "anchor,condition,true_site,predicted_site,y_r,Episode\n1,A,world,none,1,03\n"
    assert read_diagnoses(saved(text)).episode.tolist() == ["03"]
    assert "episode" not in read_scores(saved(text))


def test_gzip_and_a_workbook_read_as_the_text_does(saved, tmp_path):
    expected = read_scores(saved(SCORES))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(SCORES.encode()))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["pilot"]}).to_excel(book, sheet_name="about")
        expected.to_excel(book, sheet_name="scores", startrow=2, startcol=1, index=False)
    for name in ("t.csv.gz", "t.xlsx"):
        assert_frame_equal(read_scores(tmp_path / name), expected)
    with pd.ExcelWriter(tmp_path / "t.xlsx", mode="a") as book:
        expected.to_excel(book, sheet_name="older")
    with pytest.raises(TwinsError, match="'scores', 'older'"):
        read_scores(tmp_path / "t.xlsx")


def test_an_anchor_name_may_recur_in_another_family_but_not_straddle_two(saved):
    text = "family,anchor,condition,y_r\nf,1,A,0\nf,1,E,0\ng,1,A,1\ng,1,E,1\n"
    assert read_scores(saved(text)).family.tolist() == ["f", "f", "g", "g"]
    with pytest.raises(TwinsError, match=r"row 2: anchor '1' \(family 'f'\) has no row for .* E"):
        read_scores(saved(text.replace("f,1,E,0\ng,1,A,1\n", "")))


def test_another_encoding_and_a_file_over_the_limit_are_refused(saved, monkeypatch):
    with pytest.raises(TwinsError, match="save it as 'CSV UTF-8'"):
        read_scores(saved(SCORES, "utf-16"))
    monkeypatch.setattr(tables, "MAX_BYTES", len(SCORES) - 1)
    with pytest.raises(TwinsError, match="larger than the limit"):
        read_scores(saved(SCORES))


@pytest.mark.parametrize("odd", ["a,b", 'say "a"', "two\nlines", "two\rlines", "'quoted", "é"])
def test_written_text_is_never_a_formula_and_reads_back_the_same(saved, odd):
    anchors = ["=1+1", "'=1+1", "+a", "-3", "@b", "\tc", " =d", "1.1", "1.10", odd]
    frame = pd.DataFrame({"anchor": anchors, "condition": "A", "y_r": 0.1 + 0.2})
    text = csv_text(frame)
    cells = [row[0] for row in csv.reader(io.StringIO(text, newline=""))]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert_frame_equal(read_scores(saved(text)), frame, check_exact=True)


def test_negative_numbers_stay_numbers_and_missing_values_stay_empty():
    frame = pd.DataFrame({"x": [-1 / 3, None], "ok": pd.array([True, None]), "note": ["-", None]})
    assert csv_text(frame) == "x,ok,note\n-0.3333333333333333,True,'-\n,,\n"


def test_nothing_is_written_if_one_file_would_replace_different_results(tmp_path):
    old, new = pd.DataFrame({"x": [1]}), pd.DataFrame({"x": [2]})
    write_tables(tmp_path, {"b.csv": old})
    write_tables(tmp_path, {"b.csv": old})
    with pytest.raises(TwinsError, match=r"b\.csv already holds different results"):
        write_tables(tmp_path, {"a.csv": new, "b.csv": new})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b.csv": "x\n1\n"}

"""DataFrames, workbooks, Parquet files and NumPy archives."""

import datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from support import run_command

import pgproof
from pgproof import MDP, Bandit, ContextualBandit, InputError

BANDIT = Bandit([["1/10", 1], ["9/8", 0], [3, 1]], [9, "5/2", -7], ["bus", "tram", "café"])
COLUMNS = {
    "action": list(BANDIT.labels),
    "cost": np.float32([0.1, 1.125, 3]),
    "is_fast": [True, False, True],
    "reward": [9.0, 2.5, -7.0],
}


def write_workbook(path, *sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS, index=[7, 3, 5]),
        pd.DataFrame(COLUMNS).set_index("action"),
        pd.DataFrame(COLUMNS).set_index("action").rename_axis(None),
        pd.DataFrame(COLUMNS).set_index("action").rename_axis("state"),
        pd.DataFrame(COLUMNS).convert_dtypes().astype({"action": "category"}),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS | {"reward": [Decimal(9), Decimal("2.5"), Decimal(-7)]}),
    ],
)
def test_dataframes_and_their_parquet_files(frame, tmp_path):
    path = tmp_path / "table.parquet"
    frame.to_parquet(path) if isinstance(frame, pd.DataFrame) else frame.write_parquet(path)
    for bandit in (pgproof.load(frame), pgproof.load(path)):
        assert bandit.as_dict() == BANDIT.as_dict()
        assert bandit.feature_names == ("cost", "is_fast")


@pytest.mark.parametrize("library", [pd, pl])
def test_a_dataframe_is_a_problem_or_an_argument(library):
    frame = library.DataFrame(COLUMNS)
    assert pgproof.projection(frame).problem == Bandit(frame[["cost", "is_fast"]], frame["reward"]) == BANDIT
    vectors = library.DataFrame(
        {"embedding": [[0.1, 1.0], [1.125, 0.0], [3.0, 1.0]], "reward": COLUMNS["reward"]}
    )
    assert pgproof.load(vectors) == BANDIT


def test_dummy_columns_beside_numbers():
    frame = pd.get_dummies(pd.DataFrame({"cost": [0.5, 2], "mode": ["bus", "tram"]}))
    expected = Bandit([["1/2", 1, 0], [2, 0, 1]], [1, 0])
    assert all(Bandit(X, [1, 0]) == expected for X in (frame, frame.to_numpy(), frame.to_numpy().tolist()))


def test_contexts_in_a_multiindex_and_in_merged_cells(tmp_path):
    frame = pd.DataFrame({"context": [*"ddn"], "action": [*"aba"], "x": [1, 2, 3], "reward": [4, 5, 7]})
    frame = frame.set_index(["context", "action"])
    frame.to_excel(tmp_path / "table.xlsx")
    expected = ContextualBandit([[[1], [2]], [[3], None]], [[4, 5], [7, None]])
    assert pgproof.load(frame) == pgproof.load(tmp_path / "table.xlsx") == expected


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame(COLUMNS | {"cost": [1, None, 3]}), "row 1, column 'cost': the cell is empty"),
        (pl.DataFrame(COLUMNS | {"cost": [1, None, 3]}), "row 1, column 'cost': the cell is empty"),
        (
            pd.DataFrame(COLUMNS | {"cost": pd.date_range("2020", periods=3, unit="ns")}),
            "not a finite number",
        ),
        (pd.DataFrame(COLUMNS | {"cost": [*"abc"]}), "'cost', holds text"),
        (pd.DataFrame({"option": [1, 2, 3]} | COLUMNS), "'option', is ambiguous"),
        (pd.DataFrame(COLUMNS | {"action": ["a", "b", "Total"]}), "row 2: 'Total' may be a sum"),
        (pd.DataFrame(COLUMNS).set_index(["cost", "action"]), "index level 'cost' is ambiguous"),
        (pd.DataFrame(COLUMNS).drop(columns="reward"), "give `reward_column`"),
        (pd.DataFrame(COLUMNS).iloc[:0], "no rows"),
    ],
)
def test_invalid_dataframes_are_refused(frame, message):
    with pytest.raises(InputError, match=message):
        pgproof.load(frame)


def test_workbook_with_a_caption_text_numbers_and_another_sheet(tmp_path):
    rows = [["Commute"], [], [None, None, "cost", "is_fast", "Reward"], [None, "bus", "0,1", True, 9]]
    rows += [[None, "tram", 1.125, False, 2.5], [], [None, "café", 3, True, "−7"]]
    path = write_workbook(tmp_path / "table.XLSX", [["about this file"]], rows)
    assert pgproof.load(path).as_dict() == BANDIT.as_dict()


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ([[["x", "reward"], [1, 2], ["#N/A", "#N/A"]]], "row 3, column 'x': '#N/A'"),
        ([[["x", "reward"], [1, "=1+1"]]], "row 2, column 'reward': the cell is empty"),
        ([[["x", "reward"], [datetime.date(2020, 3, 1), 1]]], "row 2, column 'x': '2020-03-01'"),
        ([[["x", "reward"], ["1.250", 1]]], "row 2: '1.250' is ambiguous"),
        ([[["x", "reward"], [1, 2]]] * 2, "both hold a problem"),
        ([[]], "no header"),
    ],
)
def test_invalid_workbooks_are_refused(sheets, message, tmp_path):
    with pytest.raises(InputError, match=message):
        pgproof.load(write_workbook(tmp_path / "table.xlsx", *sheets))


def test_opendocument_workbook(tmp_path):
    pd.DataFrame(COLUMNS | {"cost": [0.1, 1.125, 3]}).to_excel(tmp_path / "table.ods", index=False)
    assert pgproof.load(tmp_path / "table.ods").as_dict() == BANDIT.as_dict()


def test_column_options_select_and_order(tmp_path):
    frame = pd.DataFrame({"id": [4, 9, 2]} | COLUMNS | {"city": [*"xyz"]}).rename(columns={"reward": "gain"})
    frame = frame[["id", "is_fast", "city", "gain", "cost", "action"]]
    assert pgproof.load(frame, feature_columns=["cost", "is_fast"], reward_column="Gain") == BANDIT
    frame.to_csv(path := tmp_path / "table.txt")
    options = ["--feature-columns", "cost, is_fast", "--reward-column", "gain"]
    assert run_command("projection", path, *options, "-o", tmp_path / "c.json").returncode == 0
    assert pgproof.load(tmp_path / "c.json") == BANDIT
    process = run_command("projection", path, *options, "-o", path)
    assert (process.returncode, path.read_text()) == (2, frame.to_csv())


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pd.DataFrame(COLUMNS), {"feature_columns": "price"}, "no column is headed 'price'; the titles are"),
        (pd.DataFrame(COLUMNS), {"reward_column": "cost"}, "'reward', may or may not be a feature"),
        (pd.DataFrame(COLUMNS), {"discount": 0.5}, "only to an MDP"),
        ("example1", {"discount": 0.5}, "only to an MDP"),
        ("two-state", {"reward_column": "r"}, "only to a table"),
    ],
)
def test_inapplicable_options_are_refused(source, options, message):
    with pytest.raises(InputError, match=message):
        pgproof.load(source, **options)


def test_npz_archives(tmp_path):
    path = tmp_path / "problem.npz"
    features, rewards = np.float32(BANDIT.to_numpy().features), np.array([[9], [2.5], [-7]])
    np.savez(path, features=features, rewards=rewards, labels=BANDIT.labels)
    assert pgproof.load(path).as_dict() == BANDIT.as_dict()
    np.savez(path, features=[[[1], [2]]], rewards=[[1, -np.inf]])
    assert pgproof.load(path) == ContextualBandit([[[1], None]], [[1, None]])
    arrays = {"transitions": np.full((3, 1, 3), 1 / 3), "rewards": [[1], [2], [3]]}
    np.savez_compressed(path, **arrays, discount=np.float32(0.9))
    assert pgproof.load(path) == MDP(**arrays, discount="9/10")
    np.savez(path, **arrays)
    assert pgproof.load(path, discount="1/2") == MDP(**arrays, discount="1/2")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"P": np.ones((1, 1, 1)), "R": np.ones((1, 1))}, "unknown key 'P'; the keys are"),
        ({"features": np.array([[object()]]), "rewards": [1]}, "'features' is not an array of numbers"),
        ({"features": [[1]], "rewards": 1}, "rewards: expected a list"),
    ],
)
def test_invalid_archives_are_refused(arrays, message, tmp_path):
    np.savez(tmp_path / "problem.npz", **arrays)
    with pytest.raises(InputError, match=message):
        pgproof.load(tmp_path / "problem.npz")


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        (".npz", "not a NumPy archive"),
        (".xlsx", "not a readable workbook"),
        (".parquet", "not a readable Parquet file"),
        (".mat", r"supported formats are \.json, \.csv.*\.pomdp"),
    ],
)
def test_corrupt_files_are_refused_and_never_overwritten(suffix, message, tmp_path):
    (path := tmp_path / f"problem{suffix}").write_bytes(b"PK\x03\x04\x00\xff")
    with pytest.raises(InputError, match=message):
        pgproof.load(path)
    with pytest.raises(InputError, match="not replaced"):
        pgproof.projection("example1").save(path)

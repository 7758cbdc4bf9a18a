"""Transition lists."""

import io
import json
from fractions import Fraction

import pandas as pd
import pytest
from support import run_command

import pgproof
from pgproof import MDP, InputError

HEADER = "state,action,next_state,probability,reward"
ROWS = "\n0,0,0,1,1\n0,1,0,0.5,0\n0,1,1,0.5,0\n1,0,0,1,0\n1,1,1,0.75,8\n1,1,0,0.25,0\n"
EXPECTED = MDP([[[1, 0], [0.5, 0.5]], [[1, 0], [0.25, 0.75]]], [[1, 0], [0, 6]], 0.9)


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text, discount=0.9, **options):
        (tmp_path / "mdp.csv").write_text(text)
        return pgproof.load(tmp_path / "mdp.csv", discount, **options)

    return write_and_load


@pytest.mark.parametrize(
    "header", [HEADER, "idstatefrom,idaction,idstateto,probability,reward", "S,A,S',P,Reward"]
)
def test_header_variants_are_read(load_text, header):
    assert load_text(header + ROWS) == EXPECTED


def test_optimal_values_from_the_command_line(tmp_path):
    (tmp_path / "mdp.csv").write_text(HEADER + ROWS)
    output = run_command("optimum", tmp_path / "mdp.csv", "--discount", "0.9", "--json").stdout
    assert json.loads(output)["values"]["values"] == ["1080/31", "1320/31"]


def test_row_order_and_column_types_do_not_matter():
    frame = pd.read_csv(io.StringIO(HEADER + ROWS)).iloc[::-1].astype({"next_state": float})
    assert pgproof.load(frame, 0.9) == pgproof.load(frame.set_index(["state", "action"]), 0.9) == EXPECTED


def test_labels_unavailable_actions_and_repeated_outcomes(load_text):
    mdp = load_text(f"{HEADER}\nlow,wait,high,1/2,1\nlow,wait,high,1/2,2\nhigh,search,low,100%,4")
    assert (mdp.states, mdp.actions) == (("low", "high"), ("wait", "search"))
    assert mdp.rewards == [[Fraction(3, 2), None], [None, 4]]


def test_terminated_rows_end_the_episode(load_text):
    mdp = load_text(
        f"{HEADER},done,initial\nend,go,b,1,1,False,1\nb,go,end,0.5,2,True,0\nb,go,c,0.5,2,True,0"
    )
    assert mdp.states == ("end", "b", "c", "end'")
    assert mdp.values() == [1 + Fraction(9, 5), 2, 0, 0]
    assert mdp.initial == (1, 0, 0, 0)


def test_feature_and_reference_columns(load_text):
    mdp = load_text(
        f"{HEADER},x,reference\n0,0,0,0.5,1,7,2\n0,0,0,0.5,1,7,2\n0,1,0,1,0,8,3", feature_columns="x"
    )
    assert mdp == MDP([[[1], [1]]], [[1, 0]], 0.9, features=[[[7], [8]]], reference=[[2, 3]])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HEADER + ROWS, {"discount": None}, "give `discount`"),
        (HEADER + ROWS.replace("0.75", "0.7"), {}, r"line 6 \(state 1, action 1\): .* sum to 0.95"),
        (HEADER + ROWS + "0,0,0,1,1", {}, "line 2 .* sum to 2"),
        (HEADER + ROWS.replace("0,1,1,", "0,1,2,"), {}, "line 4: no row starts from the next state '2'"),
        (HEADER + "\n0,0,0,2,1\n0,0,0,-1,1", {}, "line 3: a probability cannot be negative"),
        (HEADER + ROWS + "Total,,,4,9", {}, "line 8: .* missing"),
        ("state,action,next_state,reward\n0,0,0,1", {}, "needs a column `probability`"),
        (f"{HEADER},idoutcome\n0,0,0,1,1,0", {}, "'idoutcome', has no meaning"),
        (f"{HEADER},done\n0,0,0,1,1,2", {}, "line 2: `terminated` must be"),
        (
            f"{HEADER},x\n0,0,0,0.5,1,1\n0,0,0,0.5,1,2",
            {"feature_columns": "x"},
            "line 3, column 'x': .* differs",
        ),
    ],
)
def test_invalid_lists_are_refused(load_text, text, options, message):
    with pytest.raises(InputError, match=message):
        load_text(text, **options)

from fractions import Fraction

import pytest
from support import run_command

import pgproof
from pgproof import Bandit, InputError

EXPECTED_BANDIT = Bandit([[0, "-5/2"], [1250, "1/4"]], ["17/2", -7])


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(content, name="problem.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return pgproof.load(tmp_path / name)

    return write_and_load


@pytest.mark.parametrize(
    "text",
    [
        "x1,x2,reward\n0,-2.5,8.5\n1250,0.25,-7\n",
        "Reward , x1 , x2\r8.5, 0, -5/2\r-7, 1.25E+03, 25%",
        "\ufeffMy bandit;;\r\n\r\nx1;x2;REWARD\r\n0;−2,5;8,5\r\n;;\r\n1.250;0,25;−7\r\n",
        "sep=;\nx1;x2;reward\n0;-2.5;8.5\n1 250;0.25;(7)\n",
        'x1,x2,reward,,\n0,"-2,5","8,5",,\n1250,"0,25",-7,,\n',
        'Features, reward\nx1,x2,reward\n0,-2.5,8.5\n# a remark\nx1,x2,reward\n"1,250",0.25,-7\n',
        "\tx1\tx2\tReward (€)\n\t0\t-2.5\t8.5\n\t1250\t0.25\t-7\n",
        "# 0,1,reward\n0,-2.5,8.5\n1250,0.25,-7\n",
    ],
)
def test_tables_as_spreadsheets_save_them(load_text, text):
    bandit = load_text(text)
    assert (bandit, bandit.notes) == (EXPECTED_BANDIT, ())


def test_row_numbers_and_remarks_are_not_features_and_a_note_says_so(load_text):
    bandit = load_text(",x1,x2,reward,Notes\n0,0,-2.5,8.5,best\n1,1250,0.25,-7,\n")
    assert (bandit, len(bandit.notes)) == (EXPECTED_BANDIT, 2)


def test_labels_stay_as_typed(load_text):
    bandit = load_text('x,action,reward\n1,a_1 & 50%,3\n2,"<b>, [red]",2\n3,reward,1\n')
    assert bandit.labels == ("a_1 & 50%", "<b>, [red]", "reward")


def test_three_decimals_are_read_where_the_decimal_mark_is_known(load_text):
    expected = Bandit([["9/8"]], [2])
    assert load_text("x;reward\n1,1250;2") == load_text("x,reward\n1.125,2") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("1,2\n3,4\n", "must name a column `reward`"),
        ("x,reward\n", "no action follows"),
        ("x;reward\n1.250;2\n", "line 2: '1.250' is ambiguous.*write 1250 or 1.2500"),
        ('x,reward\n"1,250",2\n', "line 2: '1,250' is ambiguous"),
        ("x;reward\n0,5;0.5\n", "line 2, column 'reward': '0.5' has a point"),
        ("x,reward\n0,5,2\n", "line 2: it has 3 cells.*decimal commas"),
        ("x,y,reward\n1,2,3\n4,5\n", "line 3, column 'reward': the cell is empty"),
        ("x,reward\nNaN,1\n", "line 2, column 'x'"),
        ("x,reward\n1,1\n#N/A,#N/A\n", "line 3, column 'x'"),
        ("x,reward\n1e1000000000,1\n", "exceeds the limit"),
        ("x,reward,Reward\n1,2,3\n", "keep one"),
        ("id,x,reward\n7,1,2\n9,1,2\n", "column 1, headed 'id', may or may not be a feature"),
        ("1,2\nx,reward\n3,4\n", "line 1: a row of numbers precedes the header"),
        ("action,x,reward\na,1,2\nTotal,1,2\n", "line 3: 'Total' may be a sum"),
        ("action,x,reward\na,1,2\na,1,2\n", "line 3: .* also that of line 2"),
        ("x,reward\n" + "1,2\n" * 30_000, "line 20002: the table exceeds the limit"),
        (b"PK\x03\x04\x00\xff", "save the file as CSV UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_or_ambiguous_tables_are_refused_with_the_cause(load_text, text, message):
    with pytest.raises(InputError, match=f"problem.csv: .*{message}"):
        load_text(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["problem.json", "problem"])
def test_json_as_windows_saves_it(load_text, encoding, name):
    text = '{"features": [[0, -2.5],\r\n [1.25e3, "1/4"]], "rewards": [8.5, "−7"]}'
    assert load_text(text.encode(encoding), name) == EXPECTED_BANDIT


def test_json_decimals_keep_every_digit(load_text):
    bandit = load_text('{"features": [[0.10000000000000000001]], "rewards": [1]}', "p.json")
    assert bandit.features[0][0] == Fraction(10**19 + 1, 10**20)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"features": [[1]], "rewards": [1],}', "line 1, column"),
        ('{"features": [[NaN]], "rewards": [1]}', r"features\[0\]\[0\]"),
        ('{"features": [[1]], "rewards": [1], "rewards": [2]}', "appears twice"),
        ('{"features": [[1]], "reward": [1]}', "unknown key 'reward'"),
        ('{"transitions": [[[1]]], "rewards": [[1]]}', "'discount' is missing"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_json_is_refused_with_the_cause(load_text, text, message):
    with pytest.raises(InputError, match=message):
        load_text(text, "problem.json")


def test_five_thousand_digits_round_trip_through_save_and_check(load_text, tmp_path):
    mdp = load_text('{"transitions": [[[1]]], "rewards": [[' + "7" * 5000 + ']], "discount": 0.5}', "p.json")
    assert pgproof.load(pgproof.save(mdp, tmp_path / "saved.json")) == mdp
    checked = pgproof.check(pgproof.optimum(mdp).save(tmp_path / "c.json"), mdp)
    assert checked.values["reward"] == 7 * (10**5000 - 1) // 9


def test_a_bad_file_exits_2_with_one_line(tmp_path):
    (tmp_path / "bad.csv").write_text("x,reward\ninf,1\n")
    process = run_command("projection", tmp_path / "bad.csv")
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_in_each_encoding_that_a_spreadsheet_writes(encoding, tmp_path):
    (tmp_path / "table.csv").write_bytes(
        "Arm;hot;Reward\r\ncafé;TRUE;2,5\r\nthé;FALSE;1\r\n".encode(encoding)
    )
    bandit = pgproof.load(tmp_path / "table.csv")
    assert (bandit, bandit.labels) == (pgproof.Bandit([[1], [0]], [2.5, 1]), ("café", "thé"))

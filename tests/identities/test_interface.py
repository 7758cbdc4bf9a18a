"""`derive` from Python and from the command line."""

import json
import pickle
import re
import subprocess
import sys

import pytest
import sympy
from support import run_command

import pgproof
from pgproof import derive


@pytest.mark.parametrize("name", derive())
def test_a_derivation_has_typeset_steps_that_reach_its_expression(name):
    result = derive(name)
    assert isinstance(result.expression, sympy.Basic)
    assert result.expression in [math for _, math in result.steps]
    assert all(words and sympy.latex(math) for words, math in result.steps)
    assert result.statement in str(result)
    assert json.loads(json.dumps(result.as_dict()))["verdict"] == "proved"


@pytest.mark.parametrize("name", derive())
def test_the_smallest_sizes_give_a_verdict_or_an_input_error(name):
    sizes = dict.fromkeys(derive(name).claim.options.keys() - {"method"}, 1)
    if name in ("kakade-pullback", "psi-hessian", "legendre-type"):
        with pytest.raises(pgproof.InputError, match="only one policy"):
            derive(name, **sizes)
    else:
        assert derive(name, **sizes).verdict == "proved"


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["pg-decompositon"], {}, "did you mean pg-decomposition?"),
        ([], {"actions": 3}, "need the name"),
        (["pg-decomposition"], {"actions": 10**9}, "actions: must be an integer from 1 to 32"),
        (["pg-decomposition"], {"actions": 0}, "from 1 to"),
        (["pg-decomposition"], {"states": 2}, "unknown key 'states'"),
        (["pg-decomposition", "two-state"], {}, "takes a bandit"),
        (["pg-decomposition", "example1"], {"actions": 4}, "not both"),
        (["pg-gradient", "example1"], {"symbolic": "discount"}, "expected features or rewards"),
        (["pg-gradient"], {"symbolic": "nonsense"}, "expected features or rewards"),
        (["morimura-gram"], {"states": 8, "actions": 8}, "8 × 8 exceeds the maximum"),
        (["psi-is-not-kakade"], {"states": 3}, "an MDP, not sizes"),
        (["sigma-hessian"], {"sigma": 21}, "within ±20"),
        (["sigma-hessian", "two-state"], {}, "no problem"),
        (["legendre-type"], {"method": "kakade", "sigma": 1}, "sigma:"),
        (["legendre-type"], {"method": "pg"}, "method:"),
    ],
)
def test_bad_options_are_rejected_by_name(arguments, options, message):
    with pytest.raises(pgproof.InputError, match=re.escape(message)):
        derive(*arguments, **options)


def test_morimuras_method_is_sigma_1():
    assert derive("state-action-flow", method="morimura").claim == derive("state-action-flow", sigma=1).claim


def test_a_timeout_is_undecided():
    result = derive("morimura-gram", states=4, actions=4, budget="0.001")
    assert (result.verdict, result.expression, result.explicit, result.steps) == ("undecided", None, None, ())
    assert "budget" in str(result)


def test_a_long_number_round_trips_through_printing_saving_and_pickling(tmp_path):
    result = derive("pg-gradient", pgproof.Bandit([["1e5000"], ["1e-30"]], ["-3e4999", 1]))
    assert len(str(result)) < 10_000
    assert "0" * 4999 in result.as_dict()["expression"]
    assert pgproof.check(result.save(tmp_path / "c.json")).statement == result.statement
    assert pickle.loads(pickle.dumps(derive("kakade-gram"))).explicit.shape == (4, 4)


def test_the_command_lists_the_names():
    assert [line.split()[0] for line in run_command("derive").stdout.splitlines()] == list(derive())


def test_the_command_saves_equal_bytes_that_check_without_sympy(tmp_path):
    arguments = ["kakade-morimura", "--problem", "two-state", "--symbolic", "discount", "--json"]
    process = run_command("derive", *arguments, "-o", tmp_path / "c.json", "--expect", "refuted")
    assert (process.returncode, json.loads(process.stdout)["verdict"]) == (1, "proved")
    second_path = derive("kakade-morimura", "two-state", symbolic=["discount"]).save(tmp_path / "again.json")
    assert second_path.read_bytes() == (tmp_path / "c.json").read_bytes()
    command = [sys.executable, "-X", "importtime", "-m", "pgproof", "check", second_path]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "G_K = G_M − F_ρ" in checked.stdout
    assert not re.search(r"\| +sympy", checked.stderr)

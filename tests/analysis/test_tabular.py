import json
from fractions import Fraction

import pytest
from mdps_support import generate_random_mdp
from support import run_command

import pgproof


def test_two_state_gets_the_whole_table_with_its_certificates(tmp_path):
    analysis = pgproof.analyze("two-state", tmp_path)
    assert analysis.decided
    assert len(analysis.required_names) == 1 + 13
    assert "R* = (1−γ)μ·V* = 46/25" in str(analysis)
    regularization_weight = analysis["kakade-regularized-flow"].as_dict()["claim"]["regularize"]
    expected = {
        "pg-steps": ("power", 1),
        "kakade-flow": ("exponential", Fraction(4, 5)),
        "kakade-steps": ("exponential", Fraction(4, 5)),
        "morimura-flow": ("exponential", Fraction(4, 5)),
        "sigma-flow": ("power", 2),
    }
    for method in ("kakade", "morimura", "sigma"):
        expected[f"{method}-regularized-flow"] = ("exponential", 2 * Fraction(regularization_weight))
        expected[f"{method}-regularized-steps"] = ("quadratic", None)
    for name, rate in expected.items():
        values = pgproof.check(tmp_path / f"{name}.json", "two-state").values
        assert (values["kind"], values.get("exponent")) == rate


def test_options_replace_the_defaults():
    options = ["--sigma=3", "--regularize=1/2", "--step=1", "--start=0.2,0.8;1/2,1/2"]
    process = run_command("analyze", "two-state", *options, "--json")
    results = json.loads(process.stdout)["results"]
    assert process.returncode == 0
    assert results["sigma-flow"]["values"]["exponent"] == "1/2"
    assert results["kakade-regularized-steps"]["claim"]["step"] == "2"
    assert results["pg-steps"]["claim"]["step"] == "1"
    assert results["pg-steps"]["claim"]["start"][0] == ["1/5", "4/5"]


@pytest.mark.parametrize("seed", range(8))
def test_degenerate_mdps_get_kakades_row(seed):
    analysis = pgproof.analyze(generate_random_mdp(seed))
    assert {result.verdict for name, result in analysis.items() if name.startswith("kakade")} == {"proved"}


def test_an_expired_budget_is_undecided_with_the_reason():
    analysis = pgproof.analyze("two-state", budget="1e-6")
    assert not analysis.decided
    assert "timed out within its share" in str(analysis)


@pytest.mark.parametrize(
    ("problem", "options"),
    [("two-state", {"regularize": 0}), ("two-state", {"start": "1,0;1,0"}), ("example1", {"sigma": 2})],
)
def test_bad_options_are_refused(problem, options):
    with pytest.raises(pgproof.InputError):
        pgproof.analyze(problem, **options)

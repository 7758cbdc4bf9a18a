"""What a notebook shows for problems, results and derivations."""

import re
from html import unescape

from markdown_it import MarkdownIt

import pgproof

LABELS = ["$5 $6", r"\(a\)_b_|", "<img src=x>", "[l](u) *c* `d`"]
BANDIT = pgproof.Bandit([[0, -2], [0, 1], [-1, 0], [2, 0]], [9, 8, 7, 6], LABELS)


def test_problems_are_typeset():
    assert r"\text{a2} & (-1, 0) & 8" in pgproof.load("example1")._repr_latex_()
    assert r"\gamma = \tfrac{9}{10}" in pgproof.load("two-state")._repr_latex_()


def test_values_are_typeset():
    assert r"$\tfrac{1013}{5}$" in pgproof.projection("example1")._repr_markdown_()
    assert "·exp(−14/5·t) |" in pgproof.rate("example1", method="npg")._repr_markdown_()
    assert r"\begin{pmatrix}" in pgproof.derive("psi-is-not-kakade", "two-state")._repr_markdown_()


def test_a_derivation_shows_its_steps_with_no_double_superscript():
    derivation = pgproof.derive("kakade-pullback", "two-state")
    view = derivation._repr_markdown_()
    assert "φ<sub>C</sub>" in view
    assert view.count("$$") == 2 * len(derivation.steps)
    assert not re.search(r"'_\{[^{}]*\}\^", view)


def test_a_label_cannot_leave_its_formula():
    inside = BANDIT._repr_latex_()[1:-1]
    assert not re.search(r"(?<!\\)\$|<\w|`|\\\(", inside)
    assert inside.count("{") == inside.count("}")


def test_labels_stay_text_in_a_result():
    view = pgproof.condition(BANDIT, "order")._repr_markdown_()
    html = MarkdownIt().enable("table").render(view)
    assert not re.search(r"<(img|a|em)\b", html)
    assert all(label in unescape(re.sub("<[^>]*>", "", html)) for label in LABELS)
    assert not re.search(r"(?<!<span>)[$\\]", html)


def test_large_values_are_truncated():
    bandit = pgproof.Bandit([[(a * k) % 7 for k in range(30)] for a in range(500)], range(500))
    chain = pgproof.MDP([[{min(s + 1, 299): 1}] for s in range(300)], [[s] for s in range(300)], "1/2")
    wide = pgproof.Bandit([[a, a * a, a % 5, a % 7] for a in range(30)], range(30))
    assert "490 more actions" in bandit._repr_latex_()
    assert "290 more pairs" in chain._repr_latex_()
    assert max(len(bandit._repr_latex_()), len(chain._repr_latex_())) < 2_000
    for result in (pgproof.projection(bandit), pgproof.optimum(chain), pgproof.derive("pg-gradient", wide)):
        assert " more " in result._repr_markdown_()
        assert len(result._repr_markdown_()) < 12_000


def test_an_undecided_result_is_shown_as_undecided():
    result = pgproof.rate("two-state", budget="1e-9")
    assert result._repr_markdown_().startswith("**Undecided:**")

"""Reports: what they hold, that labels stay text, and that pdflatex compiles them."""

import json
import re
from hashlib import sha256
from html import unescape
from html.parser import HTMLParser

import pytest
from latex_support import LABELS, compile_latex, extract_text, load_sample_certificates, needs_latex
from support import ROOT, edit_certificate, run_command

import pgproof
from pgproof.formatting.lemmas import load_lemmas
from pgproof.reports.html import render_html
from pgproof.reports.latex import render_latex

BANDIT = pgproof.Bandit([[0, -2], [0, 1], [-1, 0], [2, 0]], [9, 8, 7, 6], LABELS)
MDP = pgproof.MDP(
    [[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [[1, 0], [2, 0]], "9/10", states=LABELS[:2], actions=LABELS[2:]
)
PAGES = sorted((ROOT / "docs" / "lemmas").glob("*.md"))


class Page(HTMLParser):
    """A page's tags and attributes, and the texts that follow each kind of tag."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.attributes, self.tag = {}, set(), None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tag = tag
        self.texts.setdefault(tag, [])
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        if self.tag and data.strip():
            self.texts[self.tag].append(data)


def compile_reports(directory, pages):
    """Compile the pages' bodies as appendices of one paper, and return TeX's log."""
    bodies = (re.search(r"^\\begingroup$.*^\\endgroup$", page, re.MULTILINE | re.DOTALL)[0] for page in pages)
    return compile_latex(directory, pages[0].partition(r"\begin{document}")[0], bodies)


def extract_section(html, heading):
    """Return the text of a section without its tags."""
    return unescape(re.sub("<[^>]*>", "", html.partition(f"<h2>{heading}</h2>")[2].partition("<h2>")[0]))


def test_a_report_holds_the_statement_the_witness_the_tests_and_the_lemmas(tmp_path):
    result = pgproof.converges("example1")
    file = result.save(tmp_path / "c.json")
    html = pgproof.report(file)
    page = Page(html)
    assert result.statement in page.texts["p"]
    assert pgproof.__version__ in page.texts["h1"][0]
    for key in result.certificate["witness"]:
        assert f"{key}: " in extract_section(html, "Claim and witness")
    assert sha256(file.read_bytes()).hexdigest() in page.texts["code"]
    assert any(cell.startswith("claim.verdict") for cell in page.texts["td"])
    assert {heading.partition(".")[0] for heading in page.texts["h3"]} >= set(result.relies_on)
    assert pgproof.check(json.loads(page.texts["pre"][-1])).statement == result.statement


def test_the_inequalities_are_those_of_the_witness():
    certificate = edit_certificate(
        pgproof.condition("example1", "order").certificate, {"witness.w": ["-700", "-900"]}
    )
    cells = " ".join(Page(pgproof.report(certificate)).texts["td"])
    assert all(test in cells for test in ("1800 > 700", "700 > -900", "-900 > -1400"))


def test_html_is_self_contained_and_labels_stay_text():
    for result in (pgproof.converges(BANDIT), pgproof.optimum(MDP)):
        html = pgproof.report(result, proofs=True)
        page = Page(html)
        assert set(LABELS) <= set(page.texts["td"])
        assert not page.texts.keys() & {"script", "link", "img", "iframe"}
        assert "src" not in page.attributes and not re.search('href="(?!#)', html)
        assert not re.search(r"url\(|@import|https?://", html)


@needs_latex
def test_labels_stay_text_in_the_compiled_pages(tmp_path):
    pages = [pgproof.report(x, format="latex") for x in (pgproof.converges(BANDIT), pgproof.optimum(MDP))]
    assert "Missing character" not in compile_reports(tmp_path, pages)
    printed = extract_text(tmp_path)
    for label in (*LABELS[:3], "[l](u)|*é*", "[U+65E5]"):
        assert label.replace(" ", "") in printed


@needs_latex
def test_every_rules_report_and_every_lemma_compiles(tmp_path):
    library = load_lemmas()
    reports = [pgproof.report(certificate, format="latex") for certificate in load_sample_certificates()]
    pages = [page.partition(r"\subsection*{Lemmas used}")[0] + "\n\\endgroup" for page in reports]
    lemmas = render_latex("\n\n".join(library.generate_pages(library.lemmas, proofs=True)))
    assert "Missing character" not in compile_reports(tmp_path, [*pages, lemmas])


def test_latex_has_mathematics_and_no_json():
    page = pgproof.report(pgproof.converges("example2"), format="latex")
    assert r"$\pi = \operatorname{softmax}(X\theta)$" in " ".join(page.split())
    assert not re.search(r'\\kern|\\ensuremath|char34|"rule"', page)


@pytest.mark.parametrize(
    "result",
    [pgproof.converges("example2"), pgproof.rate("two-state", method="kakade", step=1)],
    ids=["bandit", "mdp"],
)
def test_every_cited_lemma_is_included_and_linked(result):
    html = pgproof.report(result, proofs=True).partition("<h2>The certificate</h2>")[0]
    included = set(re.findall(r'<h3 id="(\w+)">\1\. ', html))
    cited = set(re.findall(r"\b[BDFLMS]\d+\b", re.sub("<[^>]*>", " ", html)))
    assert set(result.relies_on) <= included == cited == set(re.findall(r'href="#(\w+)"', html))
    assert included == set(re.findall(r'<h3 id="(\w+)">', pgproof.report(result)))
    latex = pgproof.report(result, format="latex", proofs=True)
    for command in ("hyperlink", "hypertarget"):
        assert set(re.findall(rf"\\{command}{{lemma-(\w+)}}", latex)) == included


def test_a_label_that_resembles_a_lemma_is_not_a_link():
    html = pgproof.report(pgproof.projection(pgproof.Bandit([[1], [2]], [1, 0], ["B5", "x_a"])))
    assert {"B5", "x_a"} <= set(Page(html).texts["td"]) and "href" not in html


def test_actions_and_states_are_named_by_label_alone():
    bandit = pgproof.Bandit([[-1, -1, 1], [0, 0, 0], [-1, 0, 0], [0, -1, 0]], [4, 3, 2, 1], list("pqrs"))
    html = pgproof.report(pgproof.converges(bandit))
    assert "action: q; weights: ((r, 1), (s, 1))" in extract_section(html, "Claim and witness")
    conditions = extract_section(html, "Inequalities checked")
    assert "cone.worse" in conditions and "action r" in conditions
    assert not re.search(r"action \d", conditions)
    chain = pgproof.MDP([[{0: 1}, {1: 1}], [{1: 1}, {1: 1}]], [[0, 1], [1, 0]], "1/2", initial=[1, 0])
    witness = extract_section(pgproof.report(pgproof.condition(chain, "positivity")), "Claim and witness")
    assert "state: s2" in witness and "policy: (a1, " in witness


@pytest.mark.parametrize("has_transitions", [False, True])
def test_the_problem_shows_features_and_reference_weights(has_transitions):
    data = {
        "rewards": [[1, 0], [0, 2]],
        "features": [[[17], [0]], [[1], [19]]],
        "reference": [[23, 1], [1, 29]],
    }
    if has_transitions:
        problem = pgproof.MDP([[{0: 1}, {1: 1}]] * 2, discount="1/2", **data)
    else:
        problem = pgproof.ContextualBandit(**data)
    html = pgproof.report(pgproof.state(problem, step=1, steps=0))
    assert {"(17)", "(19)", "23", "29"} <= set(Page(html).texts["td"])
    assert (
        ("next state" in html) == ("R = (1 − γ)·μ·V" in extract_section(html, "Statement")) == has_transitions
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_lemmas_keep_their_notation_and_their_stars(page):
    source = page.read_text(encoding="utf-8")
    first, *_ = names = re.findall(r"^## ([A-Z]\d+)\. ", source, re.MULTILINE)
    notation = source.partition(f"## {first}. ")[0].strip().splitlines()
    statements, with_proofs = (
        "\n".join(load_lemmas().generate_pages(names, proofs)) for proofs in (False, True)
    )
    assert notation[-1] in statements
    assert "∎" not in statements
    assert with_proofs.count("∎") == source.count("∎") > 0
    html = render_html(with_proofs, pgproof.projection("example1"))
    assert len(re.findall(r"[πρηV]\*", html)) >= len(re.findall(r"[πρηV]\*(?!\*)", with_proofs))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x_a + e^{−m_k}", "x<sub>a</sub> + e<sup>−m<sub>k</sub></sup>"),
        ("η^(1−σ)/(1−σ) ≤ e^−λt", "η<sup>1−σ</sup>/(1−σ) ≤ e<sup>−λt</sup>"),
        ("∂_iR and θ' in Kakade's flow", "∂<sub>i</sub>R and θ′ in Kakade's flow"),
    ],
)
def test_html_typesets_scripts(text, expected):
    assert f"<p>{expected}</p>" in render_html(text, pgproof.projection("example1"))


def test_a_large_problem_is_truncated_unless_the_report_is_full():
    result = pgproof.projection(pgproof.Bandit([[k, 1] for k in range(100)], [10**60, *range(99)]))
    short, full = (Page(pgproof.report(result, full=full)).texts["td"] for full in (False, True))
    assert "(99, 1)" not in short and "(0, 1)" in short
    assert "(99, 1)" in full and str(10**60) in full


def test_only_a_certificate_that_passes_has_a_report(tmp_path):
    result = pgproof.condition("example1", "order")
    (tmp_path / "bad.json").write_text(
        json.dumps(edit_certificate(result.certificate, {"witness.w": ["1", "1"]}))
    )
    process = run_command("report", "bad.json", "-o", "bad.html", cwd=tmp_path)
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1)
    assert not (tmp_path / "bad.html").exists()
    with pytest.raises(pgproof.Rejected):
        pgproof.report(
            pgproof.Result("refuted", "made up", result.problem, result.claim, witness=result.witness)
        )
    with pytest.raises(pgproof.InputError, match="undecided"):
        pgproof.report(pgproof.Result.undecided(result.problem, result.claim, "no time"))


def test_the_suffix_decides_the_format(tmp_path):
    result = pgproof.projection("example1")
    for name, prefix in (("a.tex", r"\documentclass"), ("a.HTML", "<!DOCTYPE html>")):
        pgproof.report(result, tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8").startswith(prefix)
    with pytest.raises(pgproof.InputError, match="html or .tex"):
        pgproof.report(result, tmp_path / "a.pdf")

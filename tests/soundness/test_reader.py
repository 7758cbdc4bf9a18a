"""On any input, `check` returns a result that can be shown, or raises Rejected."""

import copy
import json
import resource
import sys
import time
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from soundness.corpus import BY_RULE, CERTIFICATES, list_locations

import pgproof
from pgproof.core.kernel.witness import MAX_BITS, MAX_WITNESS_DIGITS
from pgproof.core.model.documents import MAX_BYTES
from pgproof.core.numerics.rationals import MAX_DIGITS
from pgproof.core.rules.table import RULES

EXTREME_VALUES = [
    *(None, True, 0, -1, 1, 2, 33, 9999, MAX_BITS, 2**63, -(10**30), 0.5, float("nan"), float("inf")),
    *("", "0", "-1", "1/0", "nan", "any", "log(0)", "log(2)", "\ud800", "9" * 400, "1e200", "1e-200"),
    *(f"{sign}1e{power}" for sign in "+-" for power in (18, -18, 9999, -9999, 999_000, -999_000, 10**9)),
    *([], {}, [[]], [None], [0] * 300, [["0", "1"]] * 50),
]
json_values = st.recursive(
    st.sampled_from([*EXTREME_VALUES, *RULES]) | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def get_peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10)


def is_accepted(source):
    """A budget of 0.3 s is allowed 10 s of CPU and 1 GB, so only work that ignores its limits fails here."""
    start_time, peak = time.process_time(), get_peak_megabytes()
    try:
        result = pgproof.check(source, budget="0.3")
        assert result.verdict in ("proved", "refuted")
        assert json.dumps(result.as_dict()) and str(result) and result.values is not None
        return True
    except pgproof.Rejected as rejection:
        assert len(str(rejection).splitlines()) == 1
        assert len(str(rejection)) < 2000
        return False
    except pgproof.CheckTimeoutError:
        return False
    finally:
        assert time.process_time() - start_time < 10
        assert get_peak_megabytes() - peak < 1000


@st.composite
def draw_corrupted_certificates(draw, rule):
    certificate = copy.deepcopy(draw(st.sampled_from(BY_RULE[rule])))
    for _ in range(draw(st.integers(1, 2))):
        part = certificate[draw(st.sampled_from(["witness", "witness", "claim", "problem"]))]
        if locations := list(list_locations(part)):
            node, key = draw(st.sampled_from(locations))
            node[key] = copy.deepcopy(draw(st.sampled_from(EXTREME_VALUES) | json_values))
    return certificate


@pytest.mark.parametrize("rule", RULES)
def test_arbitrary_json_anywhere_in_a_certificate(rule):
    @given(draw_corrupted_certificates(rule))
    def check_certificate(certificate):
        is_accepted(certificate)

    check_certificate()


@pytest.mark.parametrize("rule", RULES)
def test_each_extreme_at_each_location(rule):
    """Of a list's entries only the first is tried. The profile sets the size of the sample."""
    tried = set()
    for certificate in copy.deepcopy(BY_RULE[rule]):
        locations = [
            (node, key) for node, key in list_locations(certificate) if isinstance(key, str) or key == 0
        ]
        if (shape := tuple(key for _, key in locations)) not in tried:
            tried.add(shape)
            pairs = list(product(locations, EXTREME_VALUES))
            for (node, key), extreme in Random(0).sample(
                pairs, min(len(pairs), settings().max_examples // 2)
            ):
                original_value, node[key] = node[key], extreme
                is_accepted(certificate)
                node[key] = original_value


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("reader") / "certificate.json"


@given(data=st.data())
def test_a_truncated_file_is_rejected_and_a_corrupted_one_does_not_crash(file, data):
    content = json.dumps(data.draw(st.sampled_from(CERTIFICATES))).encode()
    cut = data.draw(st.integers(0, len(content) - 1))
    file.write_bytes(content[:cut])
    assert not is_accepted(file)
    file.write_bytes(content[:cut] + data.draw(st.binary(max_size=3)) + content[cut + 1 :])
    is_accepted(file)


@given(content=st.binary() | json_values.map(lambda value: json.dumps(value).encode()))
def test_a_document_that_is_not_a_certificate_is_rejected(file, content):
    file.write_bytes(content)
    assert not is_accepted(file)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"w": [', '"w": ' + "[" * 100_000, "nested too deeply"),
        ('"w": [', '"w": [1], "w": [', "appears twice"),
        ('"w": [', f'"bits": {MAX_BITS + 1}, "w": [', "bits"),
        ('"w": ["1"', '"w": [' + "1" * (MAX_WITNESS_DIGITS + 1), "exceeds the limit"),
        ('"w": ["1"', '"w": [1e1000000000', "exceeds the limit"),
        ('"rewards": ["1"', '"rewards": [' + "1" * (MAX_DIGITS + 1), "exceeds the limit"),
    ],
    ids=["depth", "repeated key", "precision", "digits", "exponent", "problem's digits"],
)
def test_input_above_a_limit_is_rejected(file, old, new, message):
    certificate = pgproof.condition(pgproof.Bandit([[1], [0]], [1, 0]), "order").certificate
    file.write_text(json.dumps(certificate | {"witness": {"rule": "order", "w": ["1"]}}).replace(old, new))
    with pytest.raises(pgproof.Rejected, match=message):
        pgproof.check(file)


def test_a_file_above_the_size_limit_is_refused(file):
    with file.open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    with pytest.raises(pgproof.InputError, match="exceeds the limit"):
        pgproof.check(file)

"""B9 on curves that drift from the run, so that only the defect keeps the run inside the enclosure."""

from itertools import product

import numpy as np
import pytest
from flint import fmpq, fmpz
from numpy.polynomial.chebyshev import chebfit
from textbook_features import generate_feature_problem

from benchmarks.reference_model import ReferenceModel
from pgproof.core.lemmas.runs.enclosure import verify_path
from pgproof.core.lemmas.runs.path import CurveSegment
from pgproof.core.model.claim_format import decode_claim
from pgproof.core.numerics.balls import use_precision

STEP_COUNT, STEP, SCALE = 4, fmpq(1, 128), 40


def simulate_run(reference, step):
    """Return θ at the times k·STEP for k = 0, …, STEP_COUNT, on the flow if `step` is None."""
    if step is None:
        return reference.sample_flow(np.zeros(2), np.arange(STEP_COUNT + 1) * float(STEP))
    return np.array([reference.take_steps(np.zeros(2), step, k) for k in range(STEP_COUNT + 1)])


@pytest.mark.parametrize(
    ("method", "discount", "step", "basis"),
    list(product(["pg", "npg", "kakade"], ["0", "1/2"], [None, STEP], [None, [[2, 1], [0, 1]]])),
)
def test_a_perturbed_curve_encloses_the_run(method, discount, step, basis):
    problem = generate_feature_problem(1, 2, 3, discount=discount, has_reference=True)
    claim = decode_claim(problem, {"kind": "rate", "method": method, "step": step, "regularize": "1/4"})
    points = simulate_run(ReferenceModel.from_problem(problem, method, "1/4"), step)
    nodes = 2 * np.arange(STEP_COUNT + 1) / (STEP_COUNT if step is None else STEP_COUNT - 1) - 1
    coefficients = chebfit(nodes, points, 3).T + [[1e-6, 1e-6, 0, 0], [0, 0, 0, 0]]
    segment = CurveSegment(
        length=STEP_COUNT * (STEP if step is None else fmpq(1)),
        bits=64,
        order=4,
        scale=SCALE,
        curve=[[fmpz(round(x * 2**SCALE)) for x in row] for row in coefficients],
        basis=basis,
    )
    with use_precision(64):
        end = verify_path(problem, claim, [segment])
    error = np.linalg.norm(np.array(list(map(float, end.center))) - points[-1])
    assert 1e-6 < error <= float(end.radius) < 1e-2

"""A test case of an update: a problem, a parameter θ and a step size."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq
from hypothesis import strategies as st
from scipy.special import softmax

from pgproof.core.model.mdp import MDPData
from pgproof.core.model.parametrization import LogLinear
from pgproof.core.model.problem import Problem
from pgproof.problems.arrays import FloatArray, ProblemArrays
from pgproof.problems.documents import AnyProblem

STEPS = (1.0, 0.5, 0.125, 4.0)
MAX_LOGITS = (2, 8, 24)
"""θ is scaled so that no logit exceeds one of these. Even in float32, no exponential overflows."""

type Update = Callable[[ProblemArrays, FloatArray, float], Any]


def build_feature_problem(problem: Problem) -> Problem:
    """Return `problem`, or if it is tabular the same MDP with one feature for each pair."""
    if problem.family != "tabular":
        return problem
    pairs = range(len(problem.pairs))
    features = LogLinear(tuple(tuple(fmpq(j == k) for j in pairs) for k in pairs))
    return MDPData(
        problem.states,
        problem.actions,
        problem.pairs,
        problem.P,
        problem.r,
        problem.gamma,
        problem.mu,
        features,
    )


@dataclass(frozen=True, eq=False)
class Case:
    """`theta` is a vector over the features of `model`. Its entries and `step` are exact in float32."""

    problem: AnyProblem
    theta: FloatArray
    step: float

    @cached_property
    def model(self) -> Problem:
        return build_feature_problem(self.problem)

    @cached_property
    def features(self) -> FloatArray:
        return np.array(self.model.X, float)

    def compute_policy(self, theta: FloatArray) -> FloatArray:
        """Return π over pairs, in floats."""
        logits = self.features @ theta + np.log(np.array(self.model.reference or 1, float))
        return np.concatenate([softmax(logits[block]) for block in self.model.of_state])

    def to_user_layout(self, theta: FloatArray) -> FloatArray:
        """Return a copy of `theta`, as an S × A table of logits if the problem is tabular."""
        return np.array(self.problem.build_table(theta, 0.0) if self.problem.family == "tabular" else theta)

    def call_update(
        self, update: Update, arrays: ProblemArrays | None = None
    ) -> tuple[FloatArray, np.dtype[Any]]:
        """Return the user's next θ as a vector of float64, and the type in which it came."""
        theta = self.to_user_layout(self.theta)
        result = np.asarray(update(arrays or self.problem.to_numpy(), theta, self.step))
        if result.shape != theta.shape or result.dtype.kind not in "fiu":
            raise AssertionError(
                f"expected the next theta, a real array of shape {theta.shape}; got shape {result.shape} "
                f"and type {result.dtype}"
            )
        vector = result[*np.transpose(self.problem.pairs)] if self.problem.family == "tabular" else result
        return vector.astype(float), result.dtype

    def format_setup(self) -> str:
        """Return Python code that defines `arrays`, `theta` and `step`."""
        call = repr(self.problem)
        if call.startswith("<"):
            call = f"{type(self.problem).__name__}(**{self.problem.as_dict()!r})"
        return (
            f"import numpy as np\nimport pgproof\n\narrays = pgproof.{call}.to_numpy()\n"
            f"theta, step = np.array({self.to_user_layout(self.theta).tolist()}), {self.step}"
        )


@st.composite
def draw_cases(draw: st.DrawFn, problems: st.SearchStrategy[AnyProblem]) -> Case:
    """Draw a case. It shrinks to θ = 0 and the step 1."""
    problem = draw(problems)
    features = np.array(build_feature_problem(problem).X, float)
    theta = np.array([draw(st.integers(-8, 8)) for _ in range(features.shape[1])])
    logit_size = max(abs(features @ theta).max(), abs(features).sum(1).max()) or 1
    scale = 2 ** np.floor(np.log2(draw(st.sampled_from(MAX_LOGITS)) / logit_size))
    return Case(problem, theta * scale, draw(st.sampled_from(STEPS)))

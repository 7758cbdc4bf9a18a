"""The base classes of conclusions about convergence, by which callers distinguish them."""

from abc import abstractmethod
from typing import ClassVar, Literal

from pgproof.core.kernel.rule import Conclusion, Verdict

type FailingStarts = Literal["all", "almost all", "open set", "point"]


class Convergence(Conclusion):
    """The runs that the claim names converge."""

    verdict: ClassVar[Verdict] = "proved"
    settles_almost_all = True


class NonConvergence(Conclusion):
    """Some run that the claim names does not converge."""

    verdict: ClassVar[Verdict] = "refuted"

    @property
    @abstractmethod
    def failing_starts(self) -> FailingStarts:
        """The largest set of starts from which failure is proved, at the claim's step."""

    @property
    def settles_almost_all(self) -> bool:
        return self.failing_starts != "point"

"""A row of the ledger: one statement of a talk, and the certificates that settle it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pgproof.results import Result


@dataclass(frozen=True)
class Evidence:
    """One certificate. Rows that share a `file` share the certificate."""

    file: str
    """Its path under certificates/, such as `bandits/example1-pg.json`."""
    verdict: Literal["proved", "refuted"]
    """The verdict that the row needs from it."""
    build_result: Callable[[], Result]


@dataclass(frozen=True)
class Row:
    source: str
    """Where the slides say it, such as `Theorem 30, step size`."""
    printed: str
    """What the slides claim, in our words."""
    assessment: str
    """`holds`, `holds, not sharp`, `false as printed`, `misprint`, ..."""
    remark: str
    """The repair or the sharper form, and the scope of the evidence where that is narrower than the claim."""
    evidence: tuple[Evidence, ...]

"""The test oracle on injected bugs and on correct updates: python -m benchmarks.coverage_oracle [SEEDS]"""

import sys
import time
from itertools import product
from statistics import median
from typing import Any

import numpy as np

from pgproof.testing import assert_update_matches
from tests.injected_bugs import BUGS, PROBLEMS, build_arguments

PRECISIONS = ({}, {"dtype": np.float32}, {"dtype": np.float32, "returns": np.float64})


def count_failures(title: str, configurations: list[dict[str, Any]], seed_count: int) -> None:
    """Print how many runs of the oracle fail, and the CPU time of a run."""
    failure_count, seconds = 0, []
    for arguments, seed in product(configurations, range(seed_count)):
        start_time = time.process_time()
        try:
            assert_update_matches(**arguments, seed=seed)
        except AssertionError:
            failure_count += 1
        seconds.append(time.process_time() - start_time)
    print(f"{title}: {failure_count} of {len(seconds)} runs fail; median {median(seconds):.2f} s", flush=True)


def main(seed_count: str = "3") -> None:
    bugs = [build_arguments(*setting, bug=bug) for bug, setting in BUGS.items()]
    count_failures(f"{len(bugs)} injected bugs", bugs, int(seed_count))
    settings = product(PROBLEMS, ("pg", "npg", "kakade"), (0, 0.5), PRECISIONS)
    correct = [build_arguments(*setting, **precision) for *setting, precision in settings]
    count_failures(f"{len(correct)} correct updates", correct, int(seed_count))


if __name__ == "__main__":
    main(*sys.argv[1:])

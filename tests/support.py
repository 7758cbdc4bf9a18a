"""Helpers that the tests share."""

import copy
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import pgproof
from pgproof.core.kernel import conditions

ROOT = Path(__file__).parent.parent


def run_command(*arguments, cwd=None):
    """Run the command line in a new process."""
    command = [sys.executable, "-m", "pgproof", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)


def edit_certificate(certificate, changes):
    """A copy of a certificate with new values at dotted paths, such as {"witness.w.0": "1/2"}."""
    result = copy.deepcopy(certificate)
    for path, value in changes.items():
        *parents, last = (int(key) if key.lstrip("-").isdigit() else key for key in path.split("."))
        node = result
        for key in parents:
            node = node[key]
        node[last] = value
    return result


def assert_fails_first_on(condition, certificate):
    """Assert that `condition` is the first that the certificate fails."""
    with pytest.raises(pgproof.Rejected) as rejection:
        pgproof.check(certificate)
    assert rejection.value.condition == condition, str(rejection.value)


def assert_fails_only_on(condition, certificate):
    """Assert that the checker rejects the certificate for `condition`, and that no other condition fails."""
    assert_fails_first_on(condition, certificate)
    failed = []
    with mock.patch.object(conditions, "reject_condition", failed.append):
        pgproof.check(certificate)
    assert {entry.name for entry in failed} == {condition}

"""The output directory of an analysis, which holds one analysis at a time."""

from collections.abc import Mapping
from pathlib import Path

from pgproof.core.errors import InputError
from pgproof.core.model.claim_format import encode_claim
from pgproof.directories import (
    check_output_directory,
    list_files,
    read_generated_certificate,
    write_directory,
)
from pgproof.files import encode_document
from pgproof.problems.documents import AnyProblem
from pgproof.results import Result

_SUFFIX = r"(-partial\d+)?\.json"
_METHOD = "(pg|npg|kakade)"
_FEATURE_FILES = (
    rf"({_METHOD}(-run|-almost-all|-zero|-repaired|-regularized)?|optimum|projection|order|feature|speculated)"
    rf"{_SUFFIX}|{_METHOD}-repaired\.problem"
)
_MDP_FILES = rf"(optimum|positivity|(pg|kakade|morimura|sigma)(-regularized)?(-short)?-(flow|steps)){_SUFFIX}"
_ANALYSIS_FILES = f"{_FEATURE_FILES}|{_MDP_FILES}"
"""Matches every file name that an analysis can write. A file with any other name is never removed."""


def _check_problem_type(directory: Path, problem: AnyProblem) -> None:
    """Refuse to mix a tabular MDP with a problem with features: neither analysis supersedes the other."""
    is_tabular = problem.family == "tabular"
    for name in list_files(directory, _ANALYSIS_FILES):
        certificate = read_generated_certificate(directory / name)
        keys = certificate and certificate["problem"]
        if keys and "-repaired" not in name and is_tabular == ("features" in keys or "reference" in keys):
            other = "a bandit or another problem with features" if is_tabular else "a tabular MDP"
            raise InputError(
                f"{directory / name}: it belongs to the analysis of {other}, "
                "so nothing was saved; move that analysis or give another output directory"
            )


def check_analysis_directory(directory: Path, problem: AnyProblem) -> None:
    """Raise InputError, before any work, if an analysis of `problem` could not be saved in `directory`."""
    _check_problem_type(directory, problem)
    name_pattern = _MDP_FILES if problem.family == "tabular" else _FEATURE_FILES
    check_output_directory(directory, list_files(directory, name_pattern))


def _is_certificate_for(path: Path, result: Result) -> bool:
    """Whether `path` holds a certificate with the problem and the claim of `result`."""
    certificate = read_generated_certificate(path)
    if certificate is None or result.problem is None:
        return False
    claim = encode_claim(result.problem, result.claim)
    return certificate["problem"] == result.problem.as_dict() and any(
        certificate["claim"] == claim | {"verdict": verdict} for verdict in ("proved", "refuted")
    )


def save_analysis(
    directory: Path, problem: AnyProblem, results: Mapping[str, Result], repairs: Mapping[str, AnyProblem]
) -> list[Path]:
    """Replace the analysis in `directory`, and return the paths of the new one.

    The stored certificate of a claim that is now undecided is kept, so a timeout loses no proof. So is a
    stored repair that equals `problem`, as it may be the input file.
    """
    _check_problem_type(directory, problem)
    checked = {f"{name}.json": result for name, result in results.items() if result.verdict != "undecided"}
    previous_names = set(list_files(directory, _ANALYSIS_FILES))
    for name, result in results.items():
        checked |= {
            f"{name}-partial{k}.json": partial_result
            for k, partial_result in enumerate(result.established, 1)
        }
        if result.verdict == "undecided":
            previous_names.add(f"{name}.json")
            if _is_certificate_for(directory / f"{name}.json", result):
                previous_names.remove(f"{name}.json")
    for name in list_files(directory, r".*-repaired\.json"):
        certificate = read_generated_certificate(directory / name)
        if certificate and certificate["problem"] == problem.as_dict():
            previous_names -= {name, name.replace(".json", ".problem")}
    contents = {name: result.encode_certificate(directory / name) for name, result in checked.items()}
    for name, repaired in repairs.items():
        contents[f"{name}.problem"] = encode_document(repaired.as_dict(), directory / f"{name}.problem")
    return write_directory(directory, contents, sorted(previous_names))

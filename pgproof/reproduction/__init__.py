"""The ledger: each statement of the two talks, with the certificates that settle it."""

from os import PathLike
from pathlib import Path

from pgproof.core.errors import InputError, Rejected
from pgproof.core.model.documents import parse_json, read_bytes
from pgproof.core.numerics.deadline import DeadlineExceeded, check_deadline
from pgproof.directories import check_output_directory, write_directory
from pgproof.reproduction import (
    algebra,
    derivatives,
    every_start,
    flows,
    geometry,
    iterations,
    limits,
    ordering,
    plateaus,
    regularized,
    runs,
    sampling,
)
from pgproof.reproduction.report import ReproductionReport, Section
from pgproof.reproduction.rows import Evidence
from pgproof.results import Result

SECTIONS = tuple(
    Section(module.TITLE, module.ROWS)
    for module in (
        ordering,
        algebra,
        runs,
        geometry,
        flows,
        iterations,
        every_start,
        plateaus,
        limits,
        regularized,
        sampling,
        derivatives,
    )
)
_NOT_A_CERTIFICATE = "not a certificate"


def _read_stored_verdict(path: Path) -> str:
    try:
        verdict = parse_json(read_bytes(path))["claim"]["verdict"]
    except InputError, LookupError, TypeError:
        return _NOT_A_CERTIFICATE
    return str(verdict) if verdict in ("proved", "refuted") else _NOT_A_CERTIFICATE


def _describe_difference(evidence: Evidence, result: Result, directory: Path | None) -> str | None:
    if result.verdict != evidence.verdict:
        return f"{evidence.file}: expected {evidence.verdict}, got {result.verdict}: {result.statement}"
    stored = directory / evidence.file if directory else None
    if stored and stored.exists() and (verdict := _read_stored_verdict(stored)) != result.verdict:
        return (
            f"{stored}: it is {verdict}, and regenerating gives {result.verdict}; the file is left as it was"
        )
    return None


def reproduce(output: str | PathLike[str] | None = None) -> ReproductionReport:
    """Regenerate every certificate once, and write them to `output` with the ledger as README.md.

    A verdict that differs from its row's, or from the stored certificate's, is listed in `.differences`, and
    then nothing is written. A file in `output` that pgproof did not write raises InputError.
    """
    directory = None if output is None else Path(output)
    all_evidence = [evidence for section in SECTIONS for row in section.rows for evidence in row.evidence]
    if directory:
        # A stored certificate with the opposite verdict is reported as a difference instead.
        names = {
            evidence.file
            for evidence in all_evidence
            if _read_stored_verdict(directory / evidence.file) in (evidence.verdict, _NOT_A_CERTIFICATE)
        }
        check_output_directory(directory, ["README.md", *sorted(names)])
    results: dict[str, Result] = {}
    differences: list[str | None] = []
    try:
        for evidence in all_evidence:
            check_deadline(evidence.file)
            if evidence.file not in results:
                results[evidence.file] = evidence.build_result()
            differences.append(_describe_difference(evidence, results[evidence.file], directory))
    except (DeadlineExceeded, Rejected) as error:
        differences.append(f"{evidence.file}: not regenerated: {error}")
    ledger = ReproductionReport(SECTIONS, results, tuple(dict.fromkeys(filter(None, differences))))
    if directory and not ledger.differences:
        contents = {file: result.encode_certificate(directory / file) for file, result in results.items()}
        write_directory(directory, contents | {"README.md": ledger.to_markdown().encode()})
    return ledger

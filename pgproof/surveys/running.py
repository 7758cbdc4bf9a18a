"""Running a survey, or resuming it from its journal."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from pgproof.api.options import EXCLUDED_FROM_SURVEY, ConvergesOptions, select_options
from pgproof.core.errors import InputError
from pgproof.core.numerics.deadline import DeadlineExceeded, check_deadline, parse_timeout
from pgproof.problems.coercion import coerce_integer
from pgproof.surveys.instances import Instances, select_instances
from pgproof.surveys.journal import Journal, open_journal
from pgproof.surveys.questions import parse_question
from pgproof.surveys.records import Record, decide_batch
from pgproof.surveys.summary import SurveySummary
from pgproof.surveys.workers import WorkerPool, WorkersLostError, connect_to_cluster, start_local_workers


def _iterate_unfinished(journal: Journal, instances: Instances) -> Iterator[int]:
    """Yield the indices of the records with an error or a timeout. Refuse a record of another problem."""
    for index, record in enumerate(islice(journal.read_records(), instances.count)):
        check_deadline(f"reading record {index + 1:,}")
        if "problem" in record and record["problem"] != instances.build_entry(index).get("problem"):
            raise InputError(
                f"{journal.path}: its record of {record.get('file', index)!r} is about another problem; "
                "restore that problem to resume, or give another file"
            )
        if "converges" not in record:
            yield index


def _retry_unfinished(journal: Journal, instances: Instances, pool: WorkerPool) -> None:
    if indices := set(_iterate_unfinished(journal, instances)):
        entries = ({"index": index} | instances.build_entry(index) for index in sorted(indices))
        retried = pool.decide_entries(entries, batch_size=1)
        journal.replace_records(
            next(retried) if index in indices else record
            for index, record in enumerate(journal.read_records())
        )


def _generate_records(journal: Journal, instances: Instances, pool: WorkerPool) -> Iterator[Record]:
    """Yield the stored records, then decide, store and yield the remaining ones."""
    stored_count = 0
    for record in islice(journal.read_records(), instances.count):
        stored_count += 1
        yield record
    indices = range(stored_count, instances.count)
    for record in pool.decide_entries({"index": index} | instances.build_entry(index) for index in indices):
        journal.append_record(record)
        yield record


@select_options(excluded=EXCLUDED_FROM_SURVEY, method=None)
def survey(
    source: str | PathLike[str] = "mixed",
    *,
    count: Any = None,
    seed: Any = None,
    actions: Any = None,
    dimension: Any = None,
    states: Any = None,
    output: str | PathLike[str] | None = None,
    workers: Any = None,
    scheduler: str | None = None,
    **options: Unpack[ConvergesOptions],
) -> SurveySummary:
    """Decide `count` instances of a family (by default 1,000), or the problems under a directory.

    Records stream to `output`, and the same call resumes from it. The work is done by `workers` processes (by
    default one for each core) or by the Dask cluster at `scheduler`. `budget` is seconds for each instance.
    `method` may list several, `start` can only be 0, and the other options are those of `converges`.
    """
    if workers is not None and scheduler is not None:
        raise InputError("workers: a cluster has its own, so give either workers or a scheduler")
    worker_count = None if workers is None else coerce_integer(workers, "workers", 1, 1024)
    timeout = parse_timeout(options.get("budget"))
    question = parse_question(options)
    sizes = {"actions": actions, "dimension": dimension, "states": states}
    instances = select_instances(source, count, seed, Path(output) if output else None, **sizes)
    identity = instances.identity | question.as_dict()
    summary = SurveySummary(instances.count, question.format_scope())
    task = partial(decide_batch, question=question, timeout=timeout)
    with ExitStack() as stack:
        path = Path(output or Path(stack.enter_context(TemporaryDirectory()), "survey.jsonl"))
        pool = stack.enter_context(
            start_local_workers(worker_count, task)
            if scheduler is None
            else connect_to_cluster(scheduler, task)
        )
        try:
            with open_journal(path, identity) as journal:
                _retry_unfinished(journal, instances, pool)
            with open_journal(path, identity) as journal:
                for record in _generate_records(journal, instances, pool):
                    summary.add_record(record)
                    check_deadline(f"{summary.instances:,} of {instances.count:,} instances")
        except (DeadlineExceeded, WorkersLostError) as reason:
            advice = "run it again to resume" if output else "with an output file it could be resumed"
            summary.stopped = f"{reason}; {advice}"
    return summary

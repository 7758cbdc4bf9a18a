"""A survey gives the same file however it is run, stopped or resumed."""

import json
import multiprocessing
import os
import re
import signal
import sys
from collections import Counter
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
import pytest
from distributed import Client, LocalCluster
from support import ROOT, run_command

import pgproof
from pgproof import InputError
from pgproof.core.numerics.deadline import ProgressMonitor, progress_monitor
from pgproof.problems.documents import parse_problem
from pgproof.surveys import journal
from pgproof.surveys.families import FAMILIES
from pgproof.surveys.instances import select_instances
from pgproof.surveys.records import decide_batch
from pgproof.surveys.workers import WorkerPool, start_local_workers

OPTIONS = {"source": "order-preserving", "count": 48, "seed": 3, "actions": (3, 4), "workers": 1}


@contextmanager
def start_thread_pool(_, task):
    with ExitStack() as stack:
        yield WorkerPool(lambda: stack.enter_context(ThreadPoolExecutor(1)), lambda: 1, task)


def run_survey(output, **changes):
    """A single worker is a thread here, to avoid the cost of starting a process."""
    options = OPTIONS | {"output": output} | changes
    with (
        patch("pgproof.surveys.running.start_local_workers", start_thread_pool)
        if options["workers"] == 1
        else nullcontext()
    ):
        return pgproof.survey(**options)


@contextmanager
def call_on_progress(prefix, callback):
    monitor = ProgressMonitor()
    monitor.show_progress = lambda progress: progress.startswith(prefix) and callback(monitor)
    with progress_monitor.set(monitor):
        yield


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("survey") / "reference.jsonl"
    tables = run_survey(path).as_dict()
    return path.read_bytes(), tables


@pytest.fixture
def path(tmp_path):
    return tmp_path / "survey.jsonl"


def test_the_tables_count_the_records(reference):
    content, tables = reference
    records = [json.loads(text) for text in content.splitlines()[1:]]
    assert [record["index"] for record in records] == list(range(48))
    pairs = Counter((record["conditions"]["feature"], record["converges"]["pg"][0]) for record in records)
    row = tables["conditions"]["(ii)"]
    assert row["right"] == pairs["proved", "proved"] > 0
    assert row["silent, fails"] == pairs["refuted", "refuted"] > 0
    assert sum(row[key] for key in ("right", "wrong", "unconfirmed", "silent")) == 48
    assert tables["conditions"]["(i)"]["silent"] == 0


def test_a_lost_local_worker_loses_and_repeats_nothing(reference, path):
    killed = []

    def kill_worker(_):
        killed.append(multiprocessing.active_children()[0])
        killed[0].terminate()

    with call_on_progress("1 of", kill_worker):
        tables = run_survey(path, workers=2).as_dict()
    assert killed
    assert (path.read_bytes(), tables) == reference


def simulate_crashes(is_fatal):
    """Workers that die on each batch for which `is_fatal` holds."""

    def decide_or_crash(batch, **options):
        if is_fatal(batch):
            raise BrokenExecutor("killed")
        return decide_batch(batch, **options)

    return patch("pgproof.surveys.running.decide_batch", decide_or_crash)


def test_an_instance_that_kills_its_worker_does_not_stop_the_rest(reference, path):
    with simulate_crashes(lambda batch: any(entry["index"] == 10 for entry in batch)):
        for _ in range(2):
            summary = run_survey(path, count=20)
            assert (summary.instances, summary.failed, summary.stopped) == (20, 1, "")
            assert summary.errors[0].startswith("10: its worker died")
    run_survey(path, count=20)
    assert path.read_bytes().splitlines() == reference[0].splitlines()[:21]


def test_workers_that_always_die_stop_the_survey(path):
    with simulate_crashes(lambda batch: True):
        summary = run_survey(path)
    assert (summary.instances, "killed" in summary.stopped) == (0, True)


def test_an_interrupt_does_not_reach_a_worker_that_is_starting():
    with start_local_workers(1, list) as workers:
        job = workers.executor.submit(abs, -3)
        for pid in workers.executor._processes:
            os.kill(pid, signal.SIGINT)
        assert job.result() == 3


def test_a_cluster_that_loses_a_worker_gives_the_same_file(reference, path, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster, Client(cluster) as client:
        before = set(client.nthreads())
        with call_on_progress("1 of", lambda _: cluster.workers[0].process.process._process.kill()):
            tables = run_survey(path, workers=None, scheduler=cluster.scheduler_address).as_dict()
        assert before - set(client.nthreads())
    assert (path.read_bytes(), tables) == reference


def test_a_lost_scheduler_stops_a_survey_that_can_be_resumed(reference, path, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=0, processes=False, protocol="tcp", **local) as cluster,
        call_on_progress("waiting for the cluster", lambda _: cluster.close()),
    ):
        summary = run_survey(path, workers=None, scheduler=cluster.scheduler_address)
    assert (summary.instances, "no longer responds; run it again" in summary.stopped) == (0, True)
    assert (run_survey(path).as_dict(), path.read_bytes()) == reference[::-1]


def test_it_resumes_after_an_interruption_and_a_truncated_line(reference, path):
    with call_on_progress("1 of", lambda monitor: setattr(monitor, "interrupted", True)):
        summary = run_survey(path)
    assert (summary.complete, "resume" in summary.stopped) == (False, True)
    content = path.read_bytes()
    assert content.count(b"\n") == 1 + summary.instances
    path.write_bytes(reference[0][: len(content) + 30])
    assert (run_survey(path).as_dict(), path.read_bytes()) == reference[::-1]


def test_a_truncated_header_is_completed_and_a_survey_can_be_extended(reference, path):
    path.write_bytes(reference[0][:20])
    run_survey(path, count=2)
    run_survey(path, count=4)
    assert path.read_bytes().splitlines() == reference[0].splitlines()[:5]
    assert run_survey(path, count=3).instances == 3


def test_a_timeout_is_reported_and_retried(reference, path):
    summary = run_survey(path, count=3, budget="1e-6")
    assert (summary.out_of_time, summary.complete, summary.conditions) == (3, False, {})
    assert "3 timed out" in str(summary)
    assert run_survey(path, count=3).complete
    assert path.read_bytes().splitlines() == reference[0].splitlines()[:4]


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 4},
        {"source": "random"},
        {"actions": 3},
        {"dimension": 2},
        {"almost_all": True},
        {"start": 0},
        {"regularize": 1},
        {"method": "pg"},
    ],
)
def test_another_surveys_file_is_refused_unmodified(reference, path, change):
    path.write_bytes(reference[0])
    with pytest.raises(InputError, match="it holds another survey"):
        run_survey(path, **change)
    assert path.read_bytes() == reference[0]


def test_unrelated_and_corrupted_files_are_refused_unmodified(reference, path):
    lines = reference[0].splitlines(keepends=True)
    for content, message in ((b"my thesis", "other data"), (b"".join(lines[:3] + lines[2:]), "line 4")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            run_survey(path)
        assert path.read_bytes() == content


def test_two_surveys_cannot_write_one_file(path):
    with journal.open_journal(path, {}), pytest.raises(InputError, match="another survey is writing"):
        run_survey(path)


def test_the_command_surveys_a_directory(tmp_path):
    for name in ("example1", "counterexample1", "two-state"):
        (tmp_path / f"{name}.json").write_text(json.dumps(pgproof.load(name).as_dict()))
    (tmp_path / "ragged.json").write_text('{"features": [[1], [1, 2]], "rewards": [1, 2]}')
    process = run_command("survey", ".", "--workers", 1, "--json", "-o", "out.jsonl", cwd=tmp_path)
    tables = json.loads(process.stdout)
    assert (process.returncode, "'ragged.json': features[1]" in process.stderr) == (2, True)
    assert [tables["conditions"]["(i) and (ii)"][key] for key in ("right", "wrong")] == [1, 1]
    assert {"kakade", "npg"} < {row["method"] for row in tables["verdicts"]}


def test_a_directory_resumes_once_its_bad_file_is_fixed_but_not_once_a_good_one_changes(tmp_path):
    def survey_directory():
        return run_survey(tmp_path / "out.json", source=tmp_path, seed=None, actions=None)

    pgproof.save("example1", tmp_path / "a.json")
    pgproof.save("example1", tmp_path / ".ipynb_checkpoints" / "a.json")
    (tmp_path / "b.json").write_text("{")
    assert survey_directory().failed == 1
    pgproof.save("example3", tmp_path / "b.json")
    summary = survey_directory()
    assert (summary.failed, summary.instances, summary.conditions["(i)"]["right"]) == (0, 2, 2)
    content = (tmp_path / "out.json").read_bytes()
    pgproof.save("example2", tmp_path / "a.json")
    with pytest.raises(InputError, match="'a.json' is about another problem"):
        survey_directory()
    (tmp_path / "a.json").unlink()
    with pytest.raises(InputError, match="another survey"):
        survey_directory()
    assert (tmp_path / "out.json").read_bytes() == content


@pytest.mark.parametrize("family", ["mixed", "order-preserving", "random", "realizable", "tied"])
def test_families_keep_their_sizes_and_vary(family):
    instances = select_instances(family, actions="3-5", dimension=2)
    bandits = [pgproof.Bandit(**instances.build_entry(n)["problem"]) for n in range(30)]
    assert {(bandit.K, bandit.d) for bandit in bandits} == {(3, 2), (4, 2), (5, 2)}
    assert len(set(bandits)) == 30
    ordered = all(pgproof.condition(bandit, "order").verdict == "proved" for bandit in bandits)
    assert ordered == (family in ("order-preserving", "realizable"))
    assert all(len(bandit.levels) < bandit.K for bandit in bandits) == (family == "tied")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "no-such"}, "not one of the families"),
        ({"states": 2}, "holds bandits"),
        ({"start": "1,2"}, "takes only 0"),
        ({"start": 0, "almost_all": True}, "takes no `start`"),
        ({"method": "pg,adam"}, "method: expected some of"),
        ({"regularize": -1}, "regularize"),
        ({"count": 0}, "count"),
        ({"actions": 10, "dimension": 1}, "no 10 distinct rows"),
        ({"source": ".", "seed": 1}, "not to a directory"),
        ({"workers": 2, "scheduler": "unused"}, "either workers or a scheduler"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        pgproof.survey(**options)


def test_the_documented_instances_stay_undecided_for_their_causes():
    page = (ROOT / "docs/survey.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `([a-z ]+)` \|.*\| (\(.*\)) \| ([\d ]+) \|$", page, re.MULTILINE)
    assert len(listed) == 4
    for cause, rows, rewards in listed:
        bandit = pgproof.Bandit([row.strip("()").split(",") for row in rows.split()], rewards.split())
        assert pgproof.converges(bandit).values["cause"] == cause


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(
        InputError, match=r"^this needs the extra `cluster`: run `pip install distributed`[^\n]*$"
    ):
        pgproof.survey(scheduler="unused")


@pytest.mark.parametrize("family", [name for name in FAMILIES if name.startswith(("contextual-", "mdp-"))])
def test_multi_state_families_keep_their_sizes_and_vary(family):
    instances = select_instances(family, states="2-3", actions=3, dimension=2)
    problems = [parse_problem(instances.build_entry(index)["problem"]) for index in range(20)]
    assert {(problem.S, problem.A, problem.d) for problem in problems} == {(2, 3, 2), (3, 3, 2)}
    assert len(set(problems)) == 20
    assert all(problem.gamma > 0 for problem in problems) == (family == "mdp-with-features")
    if family == "contextual-realizable":
        for arrays in (problem.to_numpy() for problem in problems):
            X, r = arrays.features.reshape(-1, 2), arrays.rewards.ravel()
            assert X @ np.linalg.lstsq(X, r)[0] == pytest.approx(r, abs=1e-9)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"proved": 1, "refuted": 2}),
        ({"start": 0}, {"proved": 2, "refuted": 1}),
        ({"almost_all": True}, {"proved": 2, "refuted": 1}),
        ({"regularize": 10}, {"proved": 3}),
    ],
)
def test_the_question_decides_the_verdicts(options, expected, tmp_path):
    """PG fails on Example 2 only from remote starts, and on the last bandit it is stationary at θ = 0."""
    for index, problem in enumerate(["example1", "example2", pgproof.Bandit([[1], [0], [-1]], [1, 0, 1])]):
        pgproof.save(problem, tmp_path / f"{index}.json")
    data = run_survey(None, source=tmp_path, seed=None, actions=None, method="pg", **options).as_dict()
    counts = Counter()
    for row in data["verdicts"]:
        counts[row["verdict"]] += row["count"]
    assert counts == expected

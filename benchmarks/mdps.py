"""An MDP's exact optimum and its rate table, and the reading of large problems."""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pgproof
from benchmarks.rows import Row, Workload

Document = dict[str, Any]
"""A problem file's content, which both sides load."""


def load_gymnasium(name: str) -> Document:
    import gymnasium

    return pgproof.MDP.from_gymnasium(gymnasium.make(name), "99/100").as_dict()


def generate_dense_mdp(S: int, A: int, floats: bool = False, discount: str = "9/10") -> Document:
    draw = random.Random(S)

    def draw_row() -> list[Any]:
        weights = [draw.random() if floats else draw.randint(1, 9) for _ in range(S)]
        total = sum(weights)
        return [w / total if floats else f"{w}/{total}" for w in weights]

    transitions = [[draw_row() for _ in range(A)] for _ in range(S)]
    rewards = [[draw.randint(-9, 9) for _ in range(A)] for _ in range(S)]
    return {"transitions": transitions, "rewards": rewards, "discount": discount}


def generate_garnet(state_count: int, action_count: int) -> tuple[Any, Any]:
    """Return transitions to five random successors, and rewards that are uniform on [0, 1]."""
    rng = np.random.default_rng(0)
    transitions = np.zeros((state_count, action_count, state_count))
    for row in transitions.reshape(-1, state_count):
        row[rng.choice(state_count, 5, replace=False)] = rng.dirichlet(np.ones(5))
    return transitions, rng.random((state_count, action_count))


def build_garnet_document(state_count: int) -> Document:
    return pgproof.MDP(*generate_garnet(state_count, 4), "9/10").as_dict()


def build_gridworld(side: int, discount: str = "99/100") -> Document:
    """Each move costs 1 until the last corner, which absorbs."""
    goal = side * side - 1

    def list_transitions(s: int) -> list[dict[int, int]]:
        y, x = divmod(s, side)
        targets = [(y + dy, x + dx) for dy, dx in ((-1, 0), (0, -1), (1, 0), (0, 1))]
        return [{v * side + u if s != goal and 0 <= v < side and 0 <= u < side else s: 1} for v, u in targets]

    rewards = [[-1] * 4] * goal + [[0] * 4]
    return {
        "transitions": [list_transitions(s) for s in range(goal + 1)],
        "rewards": rewards,
        "discount": discount,
    }


def generate_lake(side: int) -> Document:
    """A random slippery FrozenLake, whose frozen states all lead to each other."""
    import gymnasium
    from gymnasium.envs.toy_text.frozen_lake import generate_random_map

    env = gymnasium.make("FrozenLake-v1", desc=generate_random_map(side, 0.9, seed=side))
    return pgproof.MDP.from_gymnasium(env, "99/100").as_dict()


def solve_with_pgproof(document: Document) -> Any:
    return pgproof.optimum(pgproof.MDP(**document)).exact_values["values"]


def solve_with_storm(document: Document) -> list[Any]:
    """V* from Storm's exact engine, as the total reward until a sink that each step enters with 1−γ."""
    from stormpy import model_checking, models
    from stormpy.datastructures import SparseMatrixBuilder
    from stormpy.logic import parse_property
    from stormpy.numbers import Rational

    gamma, sink = Rational(document["discount"]), len(document["rewards"])
    one = Rational(1)
    builder = SparseMatrixBuilder[Rational](force_dimensions=False, has_custom_row_grouping=True)
    rewards, stop = [], one - gamma
    for rows, state_rewards in zip(document["transitions"], document["rewards"]):
        builder.new_row_group(len(rewards))
        for row, reward in zip(rows, state_rewards):
            if reward is not None:
                for t, p in row.items() if isinstance(row, dict) else enumerate(row):
                    builder.add_next_value(len(rewards), int(t), gamma * Rational(p))
                builder.add_next_value(len(rewards), sink, stop)
                rewards.append(Rational(reward))
    builder.new_row_group(len(rewards))
    builder.add_next_value(len(rewards), sink, one)
    labels = models.StateLabeling(sink + 1)
    for label, s in (("init", 0), ("sink", sink)):
        labels.add_label(label)
        labels.add_label_to_state(label, s)
    reward_model = models.SparseRewardModel[Rational](
        optional_state_action_reward_vector=[*rewards, one - one]
    )
    model = models.SparseMdp[Rational](
        models.SparseModelComponents[Rational](builder.build(), labels, {"": reward_model})
    )
    result = model_checking(model, parse_property('Rmax=? [F "sink"]'))
    return [result.get_value(s) for s in range(sink)]


def benchmark_optimum(
    build_document: Callable[[], Document], peer: bool = True
) -> Callable[[], tuple[Workload, Workload | None]]:
    def prepare_workloads() -> tuple[Workload, Workload | None]:
        document = build_document()
        return lambda: solve_with_pgproof(document), (lambda: solve_with_storm(document)) if peer else None

    return prepare_workloads


def benchmark_analysis(build_document: Callable[[], Document]) -> Callable[[], tuple[Workload, None]]:
    def prepare_workloads() -> tuple[Workload, None]:
        document = build_document()

        def workload() -> None:
            if not (analysis := pgproof.analyze(pgproof.MDP(**document))).decided:
                raise RuntimeError(f"the table is not complete:\n{analysis}")

        return workload, None

    return prepare_workloads


def benchmark_reading() -> tuple[Workload, None]:
    table = np.random.default_rng(0).normal(size=(2000, 31))
    return lambda: pgproof.Bandit(table[:, 1:], table[:, 0]), None


ANALYZED_MDPS = {
    "FrozenLake 4×4": partial(load_gymnasium, "FrozenLake-v1"),
    "CliffWalking": partial(load_gymnasium, "CliffWalking-v1"),
    "Taxi": partial(load_gymnasium, "Taxi-v4"),
    "Garnet 200 × 4": partial(build_garnet_document, 200),
}
STORM_PEER = "stormpy, exact"
ROWS = (
    Row(
        "optimum, FrozenLake 8×8",
        benchmark_optimum(lambda: load_gymnasium("FrozenLake8x8-v1")),
        STORM_PEER,
        speedup=2,
    ),
    Row(
        "optimum, Taxi",
        benchmark_optimum(lambda: load_gymnasium("Taxi-v4")),
        STORM_PEER,
        speedup=2,
        seconds=1,
    ),
    Row(
        "optimum, dense 100 × 4", benchmark_optimum(lambda: generate_dense_mdp(100, 4)), STORM_PEER, speedup=2
    ),
    Row(
        "optimum, dense 200 × 4", benchmark_optimum(lambda: generate_dense_mdp(200, 4), peer=False), seconds=1
    ),
    Row(
        "optimum, dense 200 × 4 in floats",
        benchmark_optimum(lambda: generate_dense_mdp(200, 4, floats=True), peer=False),
    ),
    Row("optimum, Garnet 500 × 4", benchmark_optimum(partial(build_garnet_document, 500), peer=False)),
    Row(
        "optimum, Garnet 2,000 × 4, enclosed",
        benchmark_optimum(partial(build_garnet_document, 2000), peer=False),
    ),
    Row("optimum, FrozenLake 40×40", benchmark_optimum(lambda: generate_lake(40), peer=False)),
    Row(
        "optimum, gridworld of 10,000 states",
        benchmark_optimum(lambda: build_gridworld(100), peer=False),
        seconds=60,
    ),
    Row(
        "table of rates, two-state",
        benchmark_analysis(lambda: pgproof.load("two-state").as_dict()),
        seconds=5,
    ),
    Row("table of rates, dense 20 × 4", benchmark_analysis(lambda: generate_dense_mdp(20, 4)), seconds=60),
    *(
        Row(f"table of rates, {name}", benchmark_analysis(build_document), seconds=120)
        for name, build_document in ANALYZED_MDPS.items()
    ),
    Row("reading a 2,000 × 30 bandit of floats", benchmark_reading),
)

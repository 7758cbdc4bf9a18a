"""An MDP from Cassandra's format. A POMDP whose observation is a function of the state gets features."""

from collections.abc import Iterable, Iterator
from itertools import product

from flint import fmpq

from pgproof.core.errors import InputError, format_value
from pgproof.core.model.environment import Sparse
from pgproof.core.model.problem_format import (
    MAX_PAIRS,
    validate_feature_size,
    validate_table_size,
)
from pgproof.problems.adapters import Dynamics, build_environment, parametrize_environment
from pgproof.problems.decoder import InputDecoder
from pgproof.problems.mdp import MDP
from pgproof.problems.readers.cassandra.syntax import Statement, parse_statements
from pgproof.problems.readers.cassandra.tables import Axis, ProbabilityTable, RewardTable, parse_numbers
from pgproof.problems.readers.options import ReadOptions
from pgproof.problems.readers.text import decode_text


def _split_preamble(statements: Iterable[Statement]) -> tuple[dict[str, Statement], list[Statement]]:
    """Return the declarations by keyword, and the statements T, O and R."""
    preamble: dict[str, Statement] = {}
    entries = []
    for statement in statements:
        if statement.selectors:
            entries.append(statement)
        elif (first := preamble.setdefault(statement.keyword.split()[0], statement)) is not statement:
            raise InputError(f"{statement.location}: `{first.keyword}:` is also on {first.location}")
    for keyword in ("values", "states", "actions"):
        if keyword not in preamble:
            raise InputError(f"the line `{keyword}:` is missing")
    if preamble["values"].words not in (["reward"], ["cost"]):
        raise InputError(f"{preamble['values'].location}: `values:` must be `reward` or `cost`")
    return preamble, entries


def _parse_start(decoder: InputDecoder, statement: Statement | None, states: Axis) -> Sparse:
    """A list of S numbers is a distribution. Any other list names states, which are equally likely."""
    support = set(range(states.size))
    if statement and statement.words != ["uniform"]:
        words = statement.words
        is_named = any(word[0].isalpha() or word[0] in "_*" for word in words)
        is_index = len(words) == 1 and words[0].isdigit() and (states.size > 1 or words == ["0"])
        if statement.keyword == "start" and not is_named and not is_index:
            numbers = parse_numbers(statement, states.size)
            return decoder.decode_distribution(numbers, f"{statement.location}, start", states.size)
        listed = {
            s for x in words for s in states.expand_selector(states.parse_selector(x, statement.location))
        }
        support = support - listed if statement.keyword == "start exclude" else listed
        if not support:
            raise InputError(f"{statement.location}: every state is excluded from the start")
    return tuple((s, fmpq(1, len(support))) for s in sorted(support))


def _generate_observations(decoder: InputDecoder, table: ProbabilityTable) -> Iterator[int]:
    """Yield the observation of each state."""
    actions, states, _ = table.axes
    for s, label in enumerate(states.labels):
        (observation, *others), *other_rows = {table.decode_row(decoder, a, s) for a in range(actions.size)}
        if others or other_rows:
            cause = "depends on the action" if other_rows else "is random"
            raise InputError(
                f"the observation in the state {format_value(label)} {cause}; "
                "a POMDP is supported only if its observation is a function of the state"
            )
        yield observation[0]


def read_cassandra(content: bytes, options: ReadOptions) -> MDP:
    preamble, entries = _split_preamble(parse_statements(decode_text(content)))
    decoder, discount = InputDecoder(), options.discount
    if discount is None and "discount" not in preamble:
        raise InputError("the line `discount:` is missing")
    if discount is None and not 0 <= (discount := parse_numbers(preamble["discount"], 1)[0]) < 1:
        raise InputError(
            f"{preamble['discount'].location}: the discount must be at least 0 and below 1, "
            f"got {format_value(discount)}; `discount`, as --discount 0.9, replaces it"
        )
    states, actions = Axis.parse(preamble["states"]), Axis.parse(preamble["actions"])
    validate_table_size(states.size, actions.size, preamble["states"].location, MAX_PAIRS)
    is_pomdp = "observations" in preamble
    observations = Axis.parse(preamble["observations"]) if is_pomdp else Axis("observation", ("0",))
    start = _parse_start(decoder, preamble.get("start"), states)
    T = ProbabilityTable("T", actions, states, states, start)
    emissions = ProbabilityTable("O", actions, states, observations)
    R = RewardTable(actions, states, states, observations)
    tables: dict[str, ProbabilityTable | RewardTable] = {"T": T, "O": emissions, "R": R}
    for statement in entries:
        if statement.keyword == "O" and not is_pomdp:
            raise InputError(f"{statement.location}: `O:` needs a line `observations:`")
        tables[statement.keyword].apply_statement(statement)
    observed = list(_generate_observations(decoder, emissions)) if is_pomdp else [0] * states.size
    is_cost = preamble["values"].words == ["cost"]
    dynamics: Dynamics = {}
    for s, a in product(range(states.size), range(actions.size)):
        successors = T.decode_row(decoder, a, s)
        mean = sum((p * R.find_reward(a, s, t, observed[t]) for t, p in successors), fmpq(0))
        dynamics[s, a] = successors, -mean if is_cost else mean
    env = build_environment(decoder, dynamics, states.labels, actions.labels, discount, dict(start))
    notes: tuple[str, ...] = ("The rewards are the negated costs.",) if is_cost else ()
    features = None
    feature_names: tuple[str, ...] = ()
    if is_pomdp:
        validate_feature_size(len(env.pairs), dimension := observations.size * actions.size)
        features = env.build_table(
            [int(k == observed[s] * env.A + a) for k in range(dimension)] for s, a in env.pairs
        )
        feature_names = tuple(f"{o}:{a}" for o, a in product(observations.labels, actions.labels))
        notes += ("The policy is memoryless, and sees the observation of the first state too.",)
    mdp = MDP.from_data(parametrize_environment(decoder, env, features, None), decoder.notes + notes)
    mdp.feature_names = feature_names
    return mdp

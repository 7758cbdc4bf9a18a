"""The instances of a survey. Instance n of a family depends only on the seed, the sizes and n."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from os import PathLike, fspath
from pathlib import Path
from random import Random
from typing import Any

from pgproof.core.errors import InputError
from pgproof.problems.coercion import coerce_integer
from pgproof.problems.loading import READERS, load
from pgproof.strategies.sizes import parse_size_range
from pgproof.surveys.families import FAMILIES, MAX_ENTRY, Sizes


@dataclass(frozen=True)
class Instances:
    identity: dict[str, Any]
    """The parameters that determine the instances. It omits `count`, so that a survey can be extended."""
    count: int
    build_entry: Callable[[int], dict[str, Any]]
    """Returns the input of record n: its `problem` as JSON or an `error`, and its `file` if it has one."""


def _select_family(name: str, count: int, seed: int, requested_sizes: Sizes) -> Instances:
    family = FAMILIES[name]
    for size_name in requested_sizes.keys() - family.default_sizes.keys():
        raise InputError(f"{size_name}: the family {name} holds bandits, which have one state")
    sizes = family.default_sizes | requested_sizes
    max_actions, min_dimension = sizes["actions"].maximum, sizes["dimension"].minimum
    if max_actions > (2 * MAX_ENTRY + 1) ** min_dimension:
        raise InputError(
            f"actions: dimension {min_dimension} has no {max_actions} distinct rows within ±{MAX_ENTRY}"
        )

    def build_entry(index: int) -> dict[str, Any]:
        return {"problem": family.sample_problem(Random(f"{seed}/{index}"), sizes).as_dict()}

    identity = {"family": name, "seed": seed} | {size_name: str(size) for size_name, size in sizes.items()}
    return Instances(identity, count, build_entry)


def _iterate_problem_files(directory: Path, output: Path | None) -> Iterator[str]:
    """Yield the relative paths of the problem files, except hidden ones and the survey's `output`."""
    root, output_path = directory.resolve(), output and output.resolve()
    for path in root.rglob("*"):
        name = path.relative_to(root).as_posix()
        is_hidden = "/." in f"/{name}"
        if path.suffix.lower() in READERS and not is_hidden and path != output_path and path.is_file():
            yield name


def _select_directory(directory: Path, count: int | None, output: Path | None) -> Instances:
    names = sorted(_iterate_problem_files(directory, output))
    if not names:
        raise InputError(f"{directory}: the directory holds no problem file ({', '.join(READERS)})")

    def build_entry(index: int) -> dict[str, Any]:
        path = directory / names[index]
        try:
            return {"file": names[index], "problem": load(path).as_dict()}
        except InputError as error:
            return {"file": names[index], "error": str(error).removeprefix(f"{path}: ")}

    identity = {"files": len(names), "names": sha256(ascii(names).encode()).hexdigest()[:16]}
    return Instances(identity, min(count or len(names), len(names)), build_entry)


def select_instances(
    source: str | PathLike[str],
    count: Any = None,
    seed: Any = None,
    output: Path | None = None,
    **sizes: Any,
) -> Instances:
    """Return the instances of the family or the directory `source`. The options are those of `survey`."""
    count = None if count is None else coerce_integer(count, "count", 1, 10**12)
    requested_sizes = {
        name: parsed for name, size in sizes.items() if (parsed := parse_size_range(size, name))
    }
    if isinstance(source, str) and source in FAMILIES:
        seed = coerce_integer(0 if seed is None else seed, "seed", 0, 2**64)
        return _select_family(source, count or 1000, seed, requested_sizes)
    if not Path(source).is_dir():
        raise InputError(
            f"{fspath(source)}: not a directory, and not one of the families {', '.join(FAMILIES)}"
        )
    if seed is not None or requested_sizes:
        raise InputError("seed, states, actions and dimension apply to a family, not to a directory")
    return _select_directory(Path(source), count, output)

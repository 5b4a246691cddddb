"""Replay labelling on a table whose labels are known, by the protocol of the 2010 Active Learning Challenge."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from queryforest import checks
from queryforest.errors import LabelError, QueryForestError, TableError
from queryforest.evaluation.metrics import auc, auc_name
from queryforest.evaluation.oracle import Oracle, Split
from queryforest.evaluation.results import Simulation
from queryforest.evaluation.schedules import fixed_schedule, given_schedule, growing_schedule
from queryforest.labels import as_list
from queryforest.learner import ActiveLearner
from queryforest.strategies import resolve
from queryforest.table.frames import Table, as_table, suggestion
from queryforest.table.inference import learn_schema

DEFAULT_BUDGET = 500
DEFAULT_TEST_ROWS = 20_000  # More would barely steady the score, and every point of every curve predicts them all.


def simulate(
    table: Any,
    target: Any,
    *,
    strategies: Any = ("sqbf", "random"),
    model: Any = "auto",
    budget: int | None = None,
    batch_size: int | None = None,
    sizes: Iterable[int] | None = None,
    repeats: int = 10,
    test_size: float | None = None,
    positive: Any = None,
    ignore: Iterable[str] = (),
    kinds: Mapping[str, str] | None = None,
    id_column: str | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Measure how fast each strategy learns `target`, a column of `table` or one label for each of its rows.

    Each repeat holds out test rows, and gives each strategy the same pool and the same first positive row.

    strategies: Names or strategy objects, or a mapping from captions to them.
    budget: The labels at which a curve ends: by default 500, or the last of `sizes`. Never more than the pool.
    batch_size: One size for every batch. By default batches grow, as in the paper.
    sizes: The numbers of labels to measure at, in place of `batch_size`.
    test_size: A share of the rows, or their number. By default half, and at most 20,000.
    positive: The class of the first row. By default the rarest.
    progress: Whether to show a bar on a terminal.

    The other arguments are `ActiveLearner`'s.
    """
    named = _name_strategies(strategies)
    repeats = checks.whole_number("repeats", repeats, most=10_000)
    seed = checks.seed(random_state)
    table = as_table(table, kinds=kinds, as_text=[id_column] if id_column else ())
    inputs, labels = _separate(table, target)
    oracle = Oracle.from_labels(labels, positive)
    rows = int(oracle.counts.sum())
    share = _test_share(test_size, rows)
    test_rows = int(oracle.test_counts(share).sum())
    schedule = _schedule(rows - test_rows, budget, batch_size, sizes)
    roles = _column_roles(table, inputs, ignore, kinds, id_column)

    scores = {name: np.empty((repeats, len(schedule))) for name in named}
    with _progress_bar(progress) as bar:
        task = bar.add_task("Simulating", total=len(named) * repeats * len(schedule))
        for repeat in range(repeats):
            generator = np.random.default_rng([seed, repeat])
            split, learner_seed = oracle.split(share, generator), int(generator.integers(2**31))
            pool, test = inputs.subset(split.pool), inputs.subset(split.test)
            coded = ActiveLearner(pool, classes=list(oracle.classes), model=model, n_jobs=n_jobs, **roles)
            for name, strategy in named.items():
                learner = coded._restart(strategy=strategy, random_state=learner_seed)
                for point, score in enumerate(replay(learner, oracle, split, test, schedule)):
                    scores[name][repeat, point] = score
                    bar.advance(task)
    return Simulation(
        labels=tuple(schedule),
        scores=scores,
        metric=auc_name(len(oracle.classes)),
        classes=dict(zip(oracle.classes, oracle.counts.tolist(), strict=True)),
        positive=oracle.classes[oracle.positive],
        pool_rows=rows - test_rows,
        test_rows=test_rows,
        random_state=seed,
    )


def replay(learner: ActiveLearner, oracle: Oracle, split: Split, test: Any, schedule: Sequence[int]) -> Iterator[float]:
    """One learning curve: a fresh learner's score on the `test` rows at each number of labels in the schedule."""
    for point, size in enumerate(schedule):
        rows = learner.query(size - schedule[point - 1]).rows if point else np.array([split.first])
        learner.teach(rows=rows, labels=oracle.answer(split.pool[rows]))
        yield auc(oracle.codes[split.test], learner.predict_proba(test))


def _name_strategies(strategies: Any) -> dict[str, Any]:
    if isinstance(strategies, Mapping):
        named = {str(name): resolve(strategy) for name, strategy in strategies.items()}
    else:
        several = isinstance(strategies, Iterable) and not isinstance(strategies, str)
        named = {}
        for place, strategy in enumerate(map(resolve, strategies if several else [strategies]), 1):
            named[f"{strategy.name} ({place})" if strategy.name in named else strategy.name] = strategy
    if not named:
        raise QueryForestError('No strategy was given. Name at least one, such as "sqbf".')
    return named


def _separate(table: Table, target: Any) -> tuple[Table, list[Any]]:
    """The columns that the learner may see, and the labels."""
    if isinstance(target, str) or not isinstance(target, Iterable):
        name = str(target)
        if name not in table.names:
            raise TableError(f'The target "{name}" is not a column of the table. {suggestion(name, table.names)}')
        return table.without([name]), as_list(table.cells(name), "the target")
    labels = as_list(target, "the target")
    if len(labels) != len(table):
        raise LabelError(f"There are {len(labels):,} labels for {len(table):,} rows. Give one for each row.")
    if (column := getattr(target, "name", None)) is not None and str(column) in table.names:
        return table.without([str(column)]), labels  # As in simulate(frame, frame["y"]): it would give itself away.
    return table, labels


def _column_roles(
    table: Table, inputs: Table, ignore: Iterable[str], kinds: Mapping[str, str] | None, id_column: str | None
) -> dict[str, Any]:
    """The learner's options, with each column's kind judged on all rows.

    In a random part of the table a row counter looks like a measurement, and in a sorted file it gives the class away.
    With the kinds given, no repeat warns about them again.
    """
    target = set(table.names) - set(inputs.names)
    if id_column in target:
        raise QueryForestError(f'"{id_column}" is both the target and the id column. Choose another for one of them.')
    ignored = [name for name in ([ignore] if isinstance(ignore, str) else ignore) if name not in target]
    given = {name: kind for name, kind in (kinds or {}).items() if name not in target}
    schema = learn_schema(inputs, ignore=[*ignored, id_column] if id_column else ignored, kinds=given)
    judged = {column.name: column.kind for column in schema.columns if not column.ignored}
    return {"ignore": ignored, "kinds": judged, "id_column": id_column}


def _test_share(test_size: float | None, rows: int) -> float:
    if test_size is None:
        return min(0.5, DEFAULT_TEST_ROWS / rows)
    if isinstance(test_size, Real) and 0 < test_size < rows and (test_size < 1 or test_size % 1 == 0):
        return float(test_size if test_size < 1 else test_size / rows)
    raise QueryForestError(
        f"The test size is {test_size!r}. Give a share between 0 and 1, or a number of rows below {rows:,}."
    )


def _schedule(pool_rows: int, budget: int | None, batch_size: int | None, sizes: Iterable[int] | None) -> list[int]:
    if budget is not None:
        budget = checks.whole_number("The budget", budget, 2)
    if sizes is None:
        end = min(budget or DEFAULT_BUDGET, pool_rows)
        if batch_size is None:
            return growing_schedule(pool_rows, end)
        return fixed_schedule(checks.whole_number("The batch size", batch_size, 1), end)
    if batch_size is not None:
        raise QueryForestError("Both batch_size and sizes were given. Give one of them.")
    totals = [checks.whole_number("Each of sizes", size, 1) for size in sizes] if isinstance(sizes, Iterable) else []
    if max(totals, default=1) == 1 or totals != sorted(set(totals)):
        raise QueryForestError("sizes must be a rising list of numbers of labels, such as [10, 20, 40].")
    return given_schedule(totals, min(budget or pool_rows, pool_rows))


def _progress_bar(wanted: bool) -> Progress:
    console = Console(stderr=True)
    shown = wanted and (console.is_terminal or console.is_jupyter)
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not shown)

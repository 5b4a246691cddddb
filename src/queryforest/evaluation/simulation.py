"""Replay labelling on a table whose labels are known, by the protocol of the 2010 Active Learning Challenge."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from queryforest import checks
from queryforest.checks import as_list
from queryforest.errors import LabelError, Option, QueryForestError, Remedy
from queryforest.evaluation.group_split import by_group
from queryforest.evaluation.metrics import METRICS_OF_TASK, metric_name
from queryforest.evaluation.oracle import AnyOracle, Oracle, Split, oracle_of
from queryforest.evaluation.pricing import Pricing
from queryforest.evaluation.results import Simulation
from queryforest.evaluation.schedules import asked_schedule
from queryforest.labels.classes import TASKS
from queryforest.labels.target import Target, read_labelled
from queryforest.learner.active import ActiveLearner
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.progress_bar import progress_bar
from queryforest.reading.read_options import ReadOptions
from queryforest.strategies import Rare, resolve
from queryforest.table.coding.inference import learn_schema
from queryforest.table.frames import Table
from queryforest.table.groups import Groups
from queryforest.table.roles import Roles

DEFAULT_TEST_ROWS = 20_000  # More would barely steady the score, and every point of every curve predicts them all.

# The tasks that each metric serves.
TASKS_OF_METRIC = {
    metric: [task for task in TASKS if metric in METRICS_OF_TASK[task]] for metric in chain(*METRICS_OF_TASK.values())
} | {"found": ["classification"]}


class Method(NamedTuple):
    """Among the strategies of a simulation, one that has a model of its own."""

    strategy: Any
    model: Any


def simulate(
    table: Any,
    target: Any,
    *,
    task: str = "classification",
    metric: str | None = None,
    strategies: Any = None,
    model: Any = "auto",
    budget: float | None = None,
    cost_column: str | None = None,
    batch_size: int | None = None,
    sizes: Iterable[int] | None = None,
    repeats: int = 10,
    test_size: float | None = None,
    positive: Any = None,
    ignore: Iterable[str] = (),
    kinds: Mapping[str, str] | None = None,
    id_column: str | None = None,
    group_column: str | None = None,
    text_model: str | PathLike[str] | None = None,
    descriptions: Mapping[Any, str] | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> Simulation:
    """Measure how fast each strategy learns `target`, a column of `table` or one label for each of its rows.

    Each repeat holds out test rows, and gives each strategy the same pool and the same first row.

    metric: For classes "auc", the default, "accuracy", "macro_f1" or "average_precision". The summary has all four at
        the last size. For regression "rmse". For tags "micro_f1", the default, or "macro_f1". "found" counts the
        positive rows among the labels instead of testing a model, and takes the whole table as the pool.
    strategies: Names, strategy objects or functions, or a mapping from captions to them. By default "auto" and
        "random" or, for "found", "rare" and "random".
    budget: The labels at which a curve ends: by default 500, or the last of `sizes`. Never more than the pool.
    cost_column: The column of costs. Strategies are then compared at equal spending: `budget` is a cost, and
        `batch_size` and `sizes` count labels of the average cost.
    batch_size: One size for every batch. By default batches grow, as in the paper, and "found" has 25 equal ones.
    sizes: The numbers of labels to measure at, in place of `batch_size`.
    test_size: A share of the rows, or their number. By default half, and at most 20,000.
    positive: The class of the first row, and the one to find. By default the rarest.
    group_column: Rows with the same cell in it are all in the pool, or all among the test rows.
    progress: Whether to show a bar on a terminal.

    The other arguments are `ActiveLearner`'s.
    """
    metric = check_metric(metric)
    regression, search = checks.one_of("task", task, TASKS) == "regression", metric == "found"
    metric = metric or METRICS_OF_TASK[task][0]
    _check_aim(task, metric, positive, test_size)
    named = _name_methods(default_strategies(metric) if strategies is None else strategies, model)
    repeats = checks.whole_number("repeats", repeats, most=10_000)
    seed = checks.seed(random_state)
    column = str(target) if isinstance(target, str) or not isinstance(target, Iterable) else None
    reading = ReadOptions(kinds=kinds or {}, as_text=(group_column,) if group_column else ())
    table = read_labelled(table, column, regression, id_column, reading)
    known = _given(table, target) if column is None else Target.of(table, column)
    Roles(group_column, cost_column).check(known.name, id_column)
    inputs = table.without([known.name]) if known.name and known.name in table.names else table
    oracle = oracle_of(known, task, _wanted(named) if positive is None else positive)
    classes = dict(zip(oracle.classes, oracle.counts.tolist(), strict=True))
    if isinstance(oracle, Oracle):
        positive = oracle.classes[oracle.positive]
        named = {name: Method(_aim_at(strategy, positive), own) for name, (strategy, own) in named.items()}
    rows = len(oracle.rows)
    share = 0.0 if search else _test_share(test_size, rows)
    groups = Groups.named(inputs, group_column)

    def drawn(repeat: int) -> tuple[Split, int]:
        generator = np.random.default_rng([seed, repeat])
        return by_group(oracle.split(share, generator), groups, oracle, generator), int(generator.integers(2**31))

    test_rows = max(len(drawn(repeat)[0].test) for repeat in range(repeats)) if groups else oracle.test_rows(share)
    pricing = None if cost_column is None else Pricing.of(inputs, str(cost_column), id_column, oracle.rows, budget)
    schedule = asked_schedule(rows - test_rows, pricing.end if pricing else budget, batch_size, sizes, search)
    options = {"task": task, "classes": list(classes) or None, "model": model, "n_jobs": n_jobs}
    options |= {"text_model": text_model, "descriptions": descriptions, "group_column": group_column}
    roles = Roles(group_column or None, pricing.column if pricing else None)
    ignore = [*checks.names(ignore), *roles.no_inputs(kinds or ())]
    options |= {"cost_column": roles.cost, **_column_roles(inputs, known.name, ignore, kinds, id_column)}

    scores, unskilled = {name: np.empty((repeats, len(schedule))) for name in named}, []
    finals: dict[str, dict[str, list[float]]] = {
        each: defaultdict(list) for each in METRICS_OF_TASK[task] if not (regression or search)
    }
    with progress_bar("Simulating", len(named) * repeats * len(schedule), wanted=progress) as advance:
        for repeat in range(repeats):
            split, learner_seed = drawn(repeat)
            if not (search and repeat):  # A search has the same pool every time.
                coded = snapshot_of(ActiveLearner(inputs.subset(split.pool), **options))
            if not search:
                unskilled.append(oracle.unskilled(split, metric))
            for method in named.values():
                method.strategy.check(regression, coded.answers.classes)
            test = None if search else inputs.subset(split.test)
            for name, method in named.items():
                start = replace(coded, strategy=method.strategy, model_choice=method.model, seed=learner_seed)
                for point, now in enumerate(replay(start, oracle, split, schedule, pricing)):
                    measured = oracle.score(now, split, test, {metric, *(finals if point == len(schedule) - 1 else ())})
                    scores[name][repeat, point] = measured[metric]
                    if pricing:
                        pricing.note(name, now)
                    advance(1)
                for each, final in finals.items():
                    final[name].append(measured[each])
    return Simulation(
        labels=tuple(schedule),
        scores=scores,
        metric=metric_name(metric, len(classes)),
        classes=classes,
        positive=positive,
        pool_rows=rows - test_rows,
        test_rows=test_rows,
        random_state=seed,
        _unskilled=tuple(unskilled),
        _finals=finals,
        _pricing=pricing,
        _find_costs=pricing.in_labels(oracle.positives) if pricing and search and isinstance(oracle, Oracle) else None,
    )


def check_metric(metric: Any) -> str | None:
    """Capitals and spaces will do, since results spell AUC and macro F1 with them."""
    if metric is None:
        return None
    return str(checks.one_of("metric", str(metric).lower().replace(" ", "_").replace("-", "_"), TASKS_OF_METRIC))


def default_strategies(metric: str | None, learning: str = "auto") -> tuple[str, ...]:
    """`learning` is the strategy that meets `random` unless the aim is a search."""
    return "rare" if metric == "found" else learning, "random"


def replay(
    start: Snapshot,
    oracle: AnyOracle,
    split: Split,
    schedule: Sequence[int],
    pricing: Pricing | None = None,
) -> Iterator[Snapshot]:
    """Teach the first row and then batch after batch. Yields the snapshot after each."""
    now = start
    for point, size in enumerate(schedule):
        if not point:
            rows = np.array([split.first])
        else:
            rows = pricing.next_rows(now, size) if pricing else now.pick(size - schedule[point - 1]).rows
        now = now.teach(rows.tolist(), oracle.answer(split.pool[rows]))
        yield now


def _check_aim(task: str, metric: str, positive: Any, test_size: float | None) -> None:
    if task not in TASKS_OF_METRIC[metric]:
        needed = " or ".join(TASKS_OF_METRIC[metric])
        raise QueryForestError(f'The metric "{metric}" needs the task {needed}, and the task is {task}.')
    if task == "tags" and positive is not None:
        raise QueryForestError("A simulation of tags scores them all, and has no positive class. Leave it out.")
    if task == "regression" and positive is not None:
        raise QueryForestError(
            "Regression has no positive class.", Remedy("Leave it out, or give {}.", Option("task", "classification"))
        )
    if metric == "found" and test_size is not None:
        raise QueryForestError(
            'The metric "found" searches the whole table and tests nothing.',
            Remedy("Leave out {}.", Option("test_size")),
        )


def _wanted(named: Mapping[str, Method]) -> Any:
    """The class that a `Rare` among the strategies names, if any does."""
    strategies = [method.strategy for method in named.values()]
    return next((each.wanted for each in strategies if isinstance(each, Rare) and each.wanted is not None), None)


def _aim_at(strategy: Any, positive: Any) -> Any:
    return replace(strategy, wanted=positive) if isinstance(strategy, Rare) and strategy.wanted is None else strategy


def _name_methods(strategies: Any, model: Any) -> dict[str, Method]:
    def method(given: Any) -> Method:
        strategy, own = given if isinstance(given, Method) else (given, model)
        return Method(resolve(strategy), own)

    if isinstance(strategies, Mapping):
        named = {str(name): method(strategy) for name, strategy in strategies.items()}
    else:
        several = isinstance(strategies, Iterable) and not isinstance(strategies, str)
        named = {}
        for place, each in enumerate(map(method, strategies if several else [strategies]), 1):
            name = each.strategy.name
            named[f"{name} ({place})" if name in named else name] = each
    if not named:
        raise QueryForestError('No strategy was given. Name at least one, such as "auto".')
    return named


def _given(table: Table, target: Any) -> Target:
    """Labels beside a table. In simulate(frame, frame["y"]) they are one of its columns, which must be no input."""
    labels, name = as_list(target, "the target", sets=True), getattr(target, "name", None)
    if len(labels) != len(table):
        raise LabelError(f"There are {len(labels):,} labels for {len(table):,} rows. Give one for each row.")
    return Target(labels, None if name is None else str(name))


def _column_roles(
    inputs: Table, target: str | None, ignore: Iterable[str], kinds: Mapping[str, str] | None, id_column: str | None
) -> dict[str, Any]:
    """The learner's options, with each column's kind judged on all rows.

    In a random part of the table a row counter looks like a measurement, and in a sorted file it gives the class away.
    With the kinds given, no repeat warns about them again.
    """
    ignored = [name for name in checks.names(ignore) if name != target]
    given = {name: kind for name, kind in (kinds or {}).items() if name != target}
    schema = learn_schema(inputs, ignore=[*ignored, id_column] if id_column else ignored, kinds=given)
    judged = {column.name: column.kind for column in schema.listed_columns if not column.ignored}
    return {"ignore": ignored, "kinds": judged, "id_column": id_column}


def _test_share(test_size: float | None, rows: int) -> float:
    if test_size is None:
        return min(0.5, DEFAULT_TEST_ROWS / rows)
    if isinstance(test_size, Real) and 0 < test_size < rows and (test_size < 1 or test_size % 1 == 0):
        return float(test_size if test_size < 1 else test_size / rows)
    raise QueryForestError(
        f"The test size is {test_size!r}. Give a share between 0 and 1, or a number of rows below {rows:,}."
    )

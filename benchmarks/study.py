"""Which strategy saves labels, and when: the paper's experiment, and the questions that it leaves open.

paper      both algorithms against random, uncertainty and QBC on the suite, with the paper's schedule and predictor
generated  every strategy on tables whose truth is known
alpha      the share of rows that sqbf draws from
batch      the size of a batch
transfer   whether the chosen rows help LightGBM
covertype  the nearest public table to the paper's set F, on the paper's schedule
picture    what each strategy picks on a table of two columns

Within a table and seed, every method gets the same pool, test rows and first positive row.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from harness import SUITE, add_seeds, doubling, print_machine, print_table, seeds_of
from labels import lead
from study_picture import draw_picks
from study_tables import GENERATED
from study_trials import Method, Trial, generated_trial, public_trial
from threadpoolctl import threadpool_limits

import queryforest as qf
from queryforest.display.pictures import save_figure
from queryforest.evaluation.curves import mean_interval
from queryforest.evaluation.schedules import fixed_schedule, growing_schedule
from queryforest.models.selection import FEW_LABELS

PAPER = ("random", "sqbf", "density", "uncertainty", "qbc")
ALL = ("auto", *PAPER, "margin", "entropy", "power", "rare")
ALPHAS = (0.05, 0.2, 1 / 3, 2 / 3, 1)

Options = argparse.Namespace
Plan = tuple[dict[str, Method], list[int]]  # The methods, and the numbers of labels to measure at.
Result = dict[str, dict[str, dict[str, float]]]  # model, method, measure


def on_papers_schedule(strategies: tuple[str, ...]) -> Callable[[int, Options], Plan]:
    def plan(pool_rows: int, options: Options) -> Plan:
        schedule = growing_schedule(pool_rows, pool_rows)
        # With few labels `cv` is one forest. Past that a point costs 30 boosting fits, and --every thins those.
        points = {size for size in schedule if size < FEW_LABELS} | set(schedule[:: -options.every])
        return {name: Method(name, schedule) for name in strategies}, sorted(points)

    return plan


def on_doubling_schedule(strategies: dict[str, Any]) -> Callable[[int, Options], Plan]:
    def plan(pool_rows: int, options: Options) -> Plan:
        schedule = doubling(min(options.budget, pool_rows))
        return {name: Method(strategy, schedule) for name, strategy in strategies.items()}, schedule

    return plan


def by_batch_size(pool_rows: int, options: Options) -> Plan:
    """Only the end is a point of every schedule, so the methods are compared there."""
    budget = min(options.budget, pool_rows)
    methods = {"random": Method("random", [1, budget])}
    for name in ("auto", "sqbf", "density", "uncertainty"):
        methods |= {f"{name}, {size}": Method(name, fixed_schedule(size, budget)) for size in options.batches}
    return methods, [1, budget]


@dataclass(frozen=True)
class Part:
    plan: Callable[[int, Options], Plan]
    tables: tuple[str, ...]
    models: tuple[str, ...] = ("auto",)
    measures: tuple[str, ...] = ("ALC", "last AUC")
    rows: int = 3_000  # of the pool, and of the test rows


_ALPHAS = {"random": "random"} | {f"alpha {alpha:.2f}": qf.strategies.SQBF(alpha=alpha) for alpha in ALPHAS}
PARTS = {
    "paper": Part(on_papers_schedule(("auto", *PAPER)), SUITE, ("cv",), ("ALC",)),
    "generated": Part(
        on_doubling_schedule({name: name for name in ALL}), (*GENERATED,), measures=("ALC", "last AUC", "positives")
    ),
    "alpha": Part(on_doubling_schedule(_ALPHAS), SUITE),
    "batch": Part(by_batch_size, SUITE, measures=("last AUC",)),
    "transfer": Part(on_doubling_schedule({name: name for name in ("auto", *PAPER)}), SUITE, ("auto", "lightgbm")),
    "covertype": Part(on_papers_schedule(("random", "sqbf")), ("covertype_50k",), ("cv",), rows=25_000),
}


def run(trial: Trial, part: Part, options: Options) -> Result:
    methods, points = part.plan(len(trial.pool), options)
    result: Result = {model: {} for model in options.models or part.models}
    for name, method in methods.items():
        if name not in ("random", *(options.methods or [name])):
            continue
        order = trial.pick(method, options.scorer)
        for model, own in result.items():
            curve = [trial.auc(model, order[:size]) for size in points]
            own[name] = {
                "ALC": qf.alc(points, curve),
                "last AUC": curve[-1],
                "positives": int(trial.answers[order].sum()),
            }
    return result


def results_of(name: str, table: str, options: Options) -> Iterator[Result]:
    """A result for each seed, from the log if it holds one with the same settings."""
    part, log = PARTS[name], options.log
    known = dict(map(json.loads, log.read_text().splitlines())) if log and log.exists() else {}
    sizes = options.pool or part.rows, options.test or part.rows
    settings = sizes, options.budget, options.batches, options.every, options.models, options.methods, options.scorer
    for seed in seeds_of(options):
        if (key := f"{name}, {table}, seed {seed}, {settings}") not in known:
            if table in GENERATED:
                trial = generated_trial(table, seed, *sizes)
            else:
                trial = public_trial(options.data, table, seed, *sizes)
            known[key] = run(trial, part, options)
            if log:
                with log.open("a") as file:
                    print(json.dumps([key, known[key]]), file=file)
        yield known[key]
    print(f"{name}: {table} is done", file=sys.stderr)


def print_leads(title: str, units: list[list[Result]], measures: tuple[str, ...], against: str) -> None:
    """Each method beside one of them. An interval is across the units, and the results within a unit are averaged."""
    for model, methods in units[0][0].items():
        header, columns = ["Method"], [list(methods)]
        reference = against if against in methods else "random"
        for measure in measures:
            values = {m: np.array([np.mean([r[model][m][measure] for r in unit]) for unit in units]) for m in methods}
            leads = [own - values[reference] for own in values.values()]
            header += [measure, f"Minus {reference}", "Ahead"]
            columns += [
                ["{:.3f} ({:.3f} to {:.3f})".format(*mean_interval(own)) for own in values.values()],
                [lead(own) for own in leads],
                [f"{np.sum(own > 0)} of {len(own)}" for own in leads],
            ]
        print_table(f"{title}, model {model}", header, zip(*columns, strict=True))


def report(name: str, results: dict[str, list[Result]], against: str) -> None:
    measures = PARTS[name].measures
    if len(results) == 1 or name == "generated":
        for table, own in results.items():
            print_leads(f"{name}: {table}, 95% intervals across seeds", [[result] for result in own], measures, against)
        return
    print_leads(f"{name}: 95% intervals across sets", list(results.values()), measures, against)
    for model, methods in next(iter(results.values()))[0].items():
        rows = [
            [table, *(f"{np.mean([result[model][method][measures[0]] for result in own]):.3f}" for method in methods)]
            for table, own in results.items()
        ]
        print_table(f"{name}: {measures[0]} by set, model {model}", ["Set", *methods], rows)


def read_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=[*PARTS, "picture"], metavar="PART")
    parser.add_argument("--data", type=Path, help="the folder of public sets")
    parser.add_argument("--sets", nargs="+", help="public sets, in place of each part's own")
    parser.add_argument("--models", nargs="+", choices=["auto", "forest", "boosting", "cv", "lightgbm"])
    parser.add_argument("--methods", nargs="+", help="only these of each part's methods, beside random")
    parser.add_argument("--scorer", default="forest", help="the model that uncertainty and its kin take scores from")
    parser.add_argument("--against", default="random", help="the method to compare with, in the parts that have it")
    add_seeds(parser, 12)
    parser.add_argument("--pool", type=int, help="rows in the pool: 3,000, or 25,000 for covertype")
    parser.add_argument("--test", type=int, help="test rows: likewise")
    parser.add_argument("--budget", type=int, default=384, help="labels, where the schedule is not the paper's")
    parser.add_argument("--batches", type=int, nargs="+", default=[8, 32, 96])
    parser.add_argument("--every", type=int, default=1, help="past 50 labels, score every nth of the paper's points")
    parser.add_argument("--log", type=Path, help="a file of results, to resume from; delete it when the code changes")
    parser.add_argument("--picture", type=Path, default=Path("picks.png"))
    options = parser.parse_args()
    if options.data is None and (public := set(options.parts) - {"generated", "picture"}):
        parser.error(f"{min(public)} needs --data")
    return options


def main() -> None:
    options = read_options()
    warnings.simplefilter("ignore", qf.QueryForestWarning)
    print_machine("lightgbm")
    with threadpool_limits(1):
        for name in options.parts:
            if name == "picture":
                save_figure(draw_picks(options.first_seed), options.picture)
                continue
            tables = options.sets if options.sets and name != "generated" else PARTS[name].tables
            report(name, {table: list(results_of(name, table, options)) for table in tables}, options.against)


if __name__ == "__main__":
    main()

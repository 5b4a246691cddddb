"""`queryforest train`."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import queryforest as qf
from queryforest import checks
from queryforest.atomic import atomic_write, check_output, check_replaceable
from queryforest.cli import options, steps
from queryforest.cli.labelled_table import open_labelled
from queryforest.cli.left_out import tell_of_constants
from queryforest.cli.terminal import show, show_table, tell
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import counted, shell_quoted

if TYPE_CHECKING:
    from queryforest.evaluation.assessment import Assessment
    from queryforest.models.fitted import Fitted

EXAMPLE = "Example: queryforest train loans.csv --target Status -o loans.qf --model tree --max-depth 3 --draw tree.png"

_SHOWN_CLASSES, _SHOWN_COLUMNS = 20, 10
_FEW_LEAVES = 10
_NOTABLE = 0.02  # of the importance
_MANY_LEVELS, _ROWS_PER_LEVEL = 20, 20  # Among more and smaller ones, trees find groups by chance.
_DRAWINGS = (".png", ".svg", ".pdf", ".dot", ".txt")
# For each model, the flags that it takes, and the setting that each gives.
_SHARED = {"--max-depth": "max_depth", "--min-samples-leaf": "min_leaf"}
_SPLITS = {"--criterion": "criterion", "--nominal-split": "nominal_split"}
_FLAGS = {
    "tree": _SHARED | _SPLITS | {"--split-point": "split_point", "--pruning": "pruning"},
    "forest": _SHARED | _SPLITS | {"--n-estimators": "n_trees"},
    "boosting": _SHARED | {"--n-estimators": "rounds", "--learning-rate": "shrinkage"},
}


def _growing(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Growing trees", **limits)


@options.with_reading
def train(
    data: options.Data,
    target: options.Target,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="tree, forest or boosting.")] = "forest",
    task: options.Task = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw a single tree as .png, .svg, .pdf, .dot or .txt.")
    ] = None,
    max_depth: Annotated[
        int | None, _growing("N", "The most splits from the root to a leaf.", min=1, max=2**30)
    ] = None,
    min_samples_leaf: Annotated[int | None, _growing("N", "The fewest rows in a leaf.", min=1, max=2**30)] = None,
    n_estimators: Annotated[
        int | None, _growing("N", "A forest's trees, or boosting's rounds.", min=1, max=100_000)
    ] = None,
    learning_rate: Annotated[float | None, _growing("SHARE", "Boosting: the share of each step to take.")] = None,
    criterion: Annotated[str | None, _growing("NAME", "Tree or forest: gini, entropy or gain_ratio.")] = None,
    nominal_split: Annotated[str | None, _growing("NAME", "Tree or forest: binary or multiway.")] = None,
    split_point: Annotated[str | None, _growing("NAME", "Tree: midpoint, lower or upper.")] = None,
    pruning: Annotated[str | None, _growing("NAME", "Tree: mdl, or reduced_error on a third of the rows.")] = None,
    ignore: options.Ignore = None,
    kind: options.Kinds = None,
    text_model: options.TextModel = None,
    id_column: options.Id = None,
    group_column: options.Group = None,
    force: steps.Force = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Fit a tree, a forest or a boosted model to a labelled table, say how good it is, and save it."""
    from queryforest.engine.randomness import make_key
    from queryforest.evaluation.assessment import assess, in_groups
    from queryforest.labels import leaks
    from queryforest.labels.target import Target
    from queryforest.models.fitting import prepare
    from queryforest.table.language.text_model import TextModel

    flags = {
        "--max-depth": max_depth,
        "--min-samples-leaf": min_samples_leaf,
        "--n-estimators": n_estimators,
        "--learning-rate": None if learning_rate is None else checks.share("--learning-rate", learning_rate),
        "--criterion": criterion and checks.one_of("--criterion", criterion, ("gini", "entropy", "gain_ratio")),
        "--nominal-split": nominal_split and checks.one_of("--nominal-split", nominal_split, ("binary", "multiway")),
        "--split-point": split_point,
        "--pruning": pruning,
    }
    settings = _settings(checks.one_of("--model", model, _FLAGS), flags)
    key, kinds = make_key(checks.seed(seed), "model"), options.parse_kinds(kind)
    _check_files(data, output, draw, model)
    if text_model is not None and model == "tree":
        raise QueryForestError(
            "A single tree is made to be read, and nobody can read a split on a text's meaning.",
            "Leave out --text-model, or give --model forest or boosting.",
        )
    check_replaceable(output, force, lambda: qf.load_model(output))
    if task == "tags":
        raise QueryForestError(
            "`train` fits a model of one class or number a row, so it cannot serve tags.",
            "Run `queryforest init` with --task tags and --target, and then `queryforest save-model`.",
        )
    table, task = open_labelled(data, target, task, id_column, replace(reading, kinds=kinds), group_column)
    regression = task == "regression"
    rows, labels = Target.of(table, target).labelled(regression)
    table = table if len(rows) == len(table) else table.subset(rows)
    if regression and criterion:
        raise QueryForestError("--criterion is for classes. Regression always splits by variance, so leave it out.")
    labelled = prepare(
        table,
        labels,
        regression=regression,
        max_bins=None if model == "tree" else 255,
        ignore=[
            *(ignore or ()),
            *filter(None, [id_column, group_column]),
            *([target] if target in table.names else []),
        ],
        kinds=kinds,
        text_model=None if text_model is None else TextModel.named(text_model),
        target=target,
        n_jobs=checks.jobs(jobs),
    )
    if group_column:
        labelled = in_groups(labelled, group_column)
    width = len(labelled.schema.input_columns)
    tell(f"Fitting the {model} model to {len(table):,} rows and {counted(width, 'column')}.")
    tell_of_constants(labelled.schema)
    if model == "boosting" and min_samples_leaf is None and len(table) < _FEW_LEAVES * settings.min_leaf:
        tell(f"A leaf needs {settings.min_leaf} rows, which is coarse for so few. Try a lower --min-samples-leaf.")
    found = leaks.find(labelled.schema.inputs, labelled.training.codes, labels, regression)
    leaks.warn(found, lambda name: Remedy("Leave it out with: {}", Option("ignore", [name])))
    with steps.working("Fitting and scoring"):
        assessment = assess(labelled, settings, key)
        fitted = assessment.model_with_spread(make_key(key, "spread"))
    replace(fitted, id_column=id_column).save(output)
    _show_scores(assessment)
    _show_importance(assessment.model, len(table))
    tell(f"The model is in {output}")
    if draw:
        _draw(assessment.model, draw)
        tell(f"The tree is in {draw}")
    tell(f"Next: {steps.command('predict', output, 'DATA', '-o', steps.unused('predictions', '.csv'))}")


def _settings(model: str, flags: dict[str, Any]) -> Any:
    from queryforest.models.boosting import BoostingSettings
    from queryforest.models.forest import ForestSettings
    from queryforest.models.tree.growing import TreeSettings

    given = {flag: value for flag, value in flags.items() if value not in (None, "")}
    for flag in given:
        if flag not in _FLAGS[model]:
            takers = " or ".join(name for name in _FLAGS if flag in _FLAGS[name])
            raise QueryForestError(f"{flag} does not apply to --model {model}. Leave it out, or give --model {takers}.")
    kind = {"tree": TreeSettings, "forest": ForestSettings, "boosting": BoostingSettings}[model]
    return kind(**{_FLAGS[model][flag]: value for flag, value in given.items()})


def _check_files(data: Path, output: Path, draw: Path | None, model: str) -> None:
    check_output(output, keep=[data])
    if draw:
        check_output(draw, keep=[data, output])
        if model != "tree":
            raise QueryForestError("--draw draws a single tree. Give --model tree, or leave it out.")
        if draw.suffix.lower() not in _DRAWINGS:
            raise QueryForestError(f"The ending of {draw} names no drawing. Use one of {', '.join(_DRAWINGS)}.")


def _show_scores(assessment: "Assessment") -> None:
    if not len(assessment.rows):
        show("There are too few rows to hold any out for a score.")
        return
    whole = ", in whole groups" if assessment.by_group else ""
    show(f"Scores on {len(assessment.rows):,} {assessment.method} rows{whole}, by trees that had not seen them")
    for name, score in assessment.scores().items():
        show(f"  {name:<10}{score:.6g}" if name in ("RMSE", "MAE") else f"  {name:<10}{score:.3f}")
    classes = [str(name) for name in assessment.labelled.classes]
    if not classes:
        return
    counts = assessment.confusion()
    show()
    if len(classes) <= _SHOWN_CLASSES:
        lines = [[name, *(f"{count:,}" for count in line)] for name, line in zip(classes, counts, strict=True)]
        show_table(["True \\ predicted", *classes], lines)
        return
    errors = [
        (count, i, j) for i, line in enumerate(counts.tolist()) for j, count in enumerate(line) if count and i != j
    ]
    commonest = sorted(errors, reverse=True)[:_SHOWN_CLASSES]
    show_table(["True", "Mistaken for", "Rows"], [[classes[i], classes[j], f"{n:,}"] for n, i, j in commonest])


def _show_importance(model: "Fitted", n_rows: int) -> None:
    from queryforest.models.importance import impurity_importance

    def largest(shares: dict[str, float]) -> list[list[str]]:
        ranked = sorted(shares.items(), key=lambda pair: -pair[1])[:_SHOWN_COLUMNS]
        return [[name, f"{share:.1%}"] for name, share in ranked if share]

    shares = impurity_importance(model.predictor, model.schema)
    show()
    if lines := largest(model.schema.column_sums(shares)):
        show_table(["Column", "Importance"], lines)
        within: dict[str, float] = defaultdict(float)
        for each, share in zip(model.schema.inputs, shares, strict=True):
            if each.role not in ("", "place"):
                within[f"meaning of {each.column}" if each.role == "meaning" else each.name] += share
        if lines := largest(within):
            show()
            show_table(["Within the text", "Importance"], lines)
        for each, share in zip(model.schema.inputs, shares, strict=True):
            if share >= _NOTABLE and len(each.levels) > max(_MANY_LEVELS, n_rows / _ROWS_PER_LEVEL):
                numeric, ignore = (shell_quoted(word) for word in (f"{each.column}=numeric", each.column))
                tell(
                    f'"{each.column}" has {len(each.levels):,} categories of few rows each, so it may only seem to '
                    f"matter. If it holds numbers, give --kind {numeric}. Else try --ignore {ignore}."
                )
    else:
        show("The model has no splits, so it predicts the same for every row.")
        tell("A split needs a column that varies, and rows for two leaves of --min-samples-leaf.")


def _draw(fitted: "Fitted", path: Path) -> None:
    from queryforest.models.model import TreeModel

    tree = TreeModel(fitted)
    if write := {".txt": tree.to_text, ".dot": tree.to_graphviz}.get(path.suffix.lower()):
        with atomic_write(path) as temporary:
            temporary.write_text(write().rstrip("\n") + "\n", "utf-8")
    else:
        tree.plot(path)

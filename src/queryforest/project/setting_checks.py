"""What `create` and `configure` are given, checked and in the form that `Settings` stores."""

from dataclasses import asdict, replace
from typing import Any

from queryforest.errors import (
    CodeRemedy,
    ProjectError,
    QueryForestError,
)
from queryforest.labels.classes import Classes
from queryforest.labels.descriptions import checked_descriptions
from queryforest.labels.goal import Goal
from queryforest.learner.goals.steering import strategy_for
from queryforest.models.choices import check_model
from queryforest.project.db import stored
from queryforest.project.settings import Settings
from queryforest.project.state import stored_strategy
from queryforest.strategies import BY_NAME, resolve

_LONGEST_GUIDELINES = 20_000  # characters, which fit a sheet's cell


def with_learning(settings: Settings, strategy: Any, model: Any) -> Settings:
    """The settings with this strategy and model, if given. They are checked against the job."""
    if strategy is not None:
        chosen = resolve(strategy)
        if BY_NAME.get(chosen.name) is not type(chosen):
            raise ProjectError("A project stores no code, so it cannot keep your own strategy. Use ActiveLearner.")
        settings = replace(settings, strategy=chosen.name, strategy_settings=asdict(chosen))  # type: ignore[call-overload]
    if model is not None:
        if not isinstance(model, str):
            raise ProjectError(
                "A project stores no code, so it cannot keep an estimator.",
                CodeRemedy(
                    "Give it for each run, with `Project.open(path, model=estimator)` or `--model-from module:name`."
                ),
            )
        settings = replace(settings, model=check_model(model, settings.regression, settings.tags))
    if settings.regression and settings.classes:
        raise ProjectError('Regression has no classes. Leave out either the classes or the task "regression".')
    goal = Goal.given(settings.goal, settings.regression, settings.tags) if settings.goal else None
    if (serving := strategy_for(goal, stored_strategy(settings))).name != settings.strategy:
        return with_learning(settings, serving, None)
    stored_strategy(settings).check(settings.regression, listed_classes(settings))
    stored.encoded(asdict(settings))
    return settings


def listed_classes(settings: Settings) -> Classes:
    return Classes(tuple(settings.classes or ()), fixed=bool(settings.classes), tags=settings.tags)


def stored_goal(goal: Any, regression: bool) -> dict[str, float]:
    """An empty one takes the goal away."""
    return {} if goal is None or goal == {} else dict([Goal.given(goal, regression)])


def checked_guidelines(text: Any) -> str:
    if not isinstance(text, str):
        raise QueryForestError(f"The guidelines must be a text, not {text!r:.200}.")
    plain = text.replace("\r\n", "\n").strip()
    if len(plain) > _LONGEST_GUIDELINES:
        raise QueryForestError(
            f"The guidelines have {len(plain):,} characters, and {_LONGEST_GUIDELINES:,} is the limit."
        )
    return plain


def with_descriptions(settings: Settings, descriptions: Any, classes: Classes) -> Settings:
    described = checked_descriptions(descriptions, None if settings.regression else classes)
    return replace(settings, descriptions=[[name, text] for name, text in described.items()])

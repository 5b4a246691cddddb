"""A program that was written against a release keeps working. Additions are fine."""

import pytest
from released import stored, surface
from released.fronts import served

# Defaults that were changed on purpose, with today's value. A failure below prints the key to use, as in
# "queryforest.ActiveLearner(strategy)", "init --strategy" or "GET /api/v1/history query limit".
CHANGED_DEFAULTS = {
    "queryforest.ActiveLearner(strategy)": "auto",
    "queryforest.Project.create(strategy)": "auto",
    "queryforest.integrations.skactiveml.ForestSampling(strategy)": "auto",
    "queryforest.strategies.Rare(explore)": None,  # a share that follows the finds
    "init --strategy": None,  # auto, or sqbf where one of its flags is given
    "queryforest.GradientBoostingClassifier(feature_selection)": None,
    "queryforest.GradientBoostingClassifier(l2_regularization)": None,
    "queryforest.GradientBoostingRegressor(feature_selection)": None,
    "queryforest.GradientBoostingRegressor(l2_regularization)": None,
}

pytestmark = [
    pytest.mark.parametrize("release", stored.RELEASES, ids=lambda folder: folder.name),
    pytest.mark.filterwarnings("ignore::queryforest.QueryForestWarning"),
]

_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def recorded(release, part):
    return stored.load(release / "surface.json")[part]


def require_none(faults):
    assert not (faults := list(faults)), "\n".join(faults)


def gone(then, now, where=""):
    return [f"{where} {name} is gone".strip() for name in then if name not in now]


def default_faults(where, then, now):
    if "default" in then and (wanted := CHANGED_DEFAULTS.get(where, then["default"])) != now.get("default", ...):
        yield f"{where}: the default should be {wanted!r}, and is {now.get('default', ...)!r}"


def parameter_faults(name, then, now):
    """Every call that fitted the parameters `then` must fit those `now`, and mean the same."""
    by_name, matched = {each["name"]: each for each in now}, []
    for place, old in enumerate(then):
        where = f"{name}({old['name']})"
        if old["kind"] == "KEYWORD_ONLY":
            new, kinds = by_name.get(old["name"]), ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD")
        elif old["kind"] in _POSITIONAL:
            new, kinds = now[place] if place < len(now) else None, (old["kind"], "POSITIONAL_OR_KEYWORD")
        else:
            new, kinds = next((each for each in now if each["kind"] == old["kind"]), None), (old["kind"],)
        named = old["kind"] in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")
        if new is None or new["kind"] not in kinds or (named and new["name"] != old["name"]):
            yield f"{where} is gone, has moved or is passed in another way"
        else:
            matched.append(new)
            yield from default_faults(where, old, new)
    for new in now:
        if new not in matched and "default" not in new and not new["kind"].startswith("VAR_"):
            yield f"{name}({new['name']}) is new, and has no default"


def name_faults(then, now):
    yield from gone(then, now)
    for name in filter(now.__contains__, then):
        old, new = then[name], now[name]
        for fact in ("kind", "unpacks"):
            if fact in old and old[fact] != new.get(fact):
                yield f"{name}: {fact} was {old[fact]}, and is {new.get(fact)}"
        yield from gone(old.get("bases", []), new.get("bases", []), f"{name}: the base")
        if "parameters" in old:
            yield from parameter_faults(name, old["parameters"], new.get("parameters", []))


def input_faults(where, then, now):
    """Of a command's arguments and flags, or a route's parameters and fields."""
    yield from gone(then, now, where)
    for name, new in now.items():
        old = then.get(name)
        within_new = "." in name and name.rsplit(".", 1)[0] not in then  # An old request has no such object at all.
        if new["required"] and not (old["required"] if old else within_new):
            yield f"{where} {name} must now be given"
        if old is None:
            continue
        if not old["required"]:
            yield from default_faults(f"{where} {name}", old, new)
        if old.get("switch") != new.get("switch") or (old.get("many") and not new["many"]):
            yield f"{where} {name} takes another number of values"
        if new.get("types"):
            yield from gone(old["types"], new["types"], f"{where} {name}: the type")
        if "enum" in new:
            yield from gone(old.get("enum", ["of any other text"]), new["enum"], f"{where} {name}: the choice")


def key_faults(where, then, now):
    yield from gone(then, now, where)
    for key in filter(now.__contains__, then):
        if now[key]:  # Otherwise it is null this time, or of any type.
            yield from gone(then[key], [*now[key], "null"], f"{where} {key}: the type")


def test_every_name_is_offered_with_its_parameters(release, tmp_path):
    now = surface.names(stored.unpack(release, "dense", tmp_path), release)
    require_none(name_faults(recorded(release, "names"), now))


def test_every_command_takes_its_arguments_and_flags(release):
    then, now = recorded(release, "commands"), surface.commands()
    require_none(gone(then, now))
    require_none(fault for name in then for fault in input_faults(name, then[name], now[name]))


def test_every_route_takes_and_gives_its_fields(release, tmp_path):
    with served(tmp_path / "none") as page:
        then, now = recorded(release, "routes"), surface.routes(page)
    require_none(gone(then, now))
    require_none(fault for name in then for fault in input_faults(name, then[name]["takes"], now[name]["takes"]))
    require_none(fault for name in then for fault in key_faults(name, then[name]["gives"], now[name]["gives"]))


@pytest.mark.parametrize("table", ["dense", "text", "regression", "sparse"])
def test_results_keep_their_keys_and_files_their_columns(release, table, tmp_path):
    then = stored.load(release / "results.json")[table]
    now = surface.results(stored.unpack(release, table, tmp_path), release, table, tmp_path)
    require_none(fault for name, keys in then["keys"].items() for fault in key_faults(name, keys, now["keys"][name]))
    # A new column goes last, since programs also take columns by their place.
    assert {name: now["columns"][name][: len(old)] for name, old in then["columns"].items()} == then["columns"]

"""The forms of Settings: what each holds at present, and what `configure` is told when it is sent."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints

from queryforest.errors import LabelError
from queryforest.labels.classes import MOST_CLASSES, Classes, class_text, label_key, natural
from queryforest.project.state import State
from queryforest.strategies import BY_NAME, resolve
from queryforest.table.language.text_model import DEFAULT
from queryforest.web.messages import Key, Request, Text

ClassName = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]


class Form(Request):
    @classmethod
    def of(cls, state: State, classes: Classes) -> Self:
        raise NotImplementedError

    def changes(self, state: State, classes: Classes) -> dict[str, Any]:
        raise NotImplementedError

    def version(self, project: str) -> str:
        """It stays the same while other forms are saved."""
        return hashlib.sha256((project + self.model_dump_json()).encode()).hexdigest()[:16]


class GuidelinesForm(Form):
    text: str

    @classmethod
    def of(cls, state: State, classes: Classes) -> Self:
        return cls(text=state.settings.guidelines)

    def changes(self, state: State, classes: Classes) -> dict[str, Any]:
        return {"guidelines": self.text}


class ClassLine(Request):
    was: str | None = Field(description="Its present name, or null for a new class.")
    name: ClassName = Field(description="Classes that are given one name are merged.")
    description: Text


class ClassesForm(Form):
    lines: list[ClassLine] = Field(max_length=MOST_CLASSES)
    fixed: bool = Field(description="No other class can be given. A list that is fixed stays so.")

    @classmethod
    def of(cls, state: State, classes: Classes) -> Self:
        described = state.settings.described
        pairs = [(class_text(name), described.get(name, "")) for name in classes.names]
        lines = [ClassLine.model_construct(was=name, name=name, description=text) for name, text in pairs]
        return cls(lines=lines, fixed=classes.fixed)

    def changes(self, state: State, classes: Classes) -> dict[str, Any]:
        fixed, whole = self.fixed or classes.fixed, all(type(name) is int for name in classes.names)
        was = {line.was: classes.named(line.was) for line in self.lines if line.was is not None}
        staying = {line.name: was[line.was] for line in self.lines if line.was is not None and line.was == line.name}
        spelt = {label_key(name): name for name in staying.values()}
        names, rename, descriptions = [], {}, dict[Any, str]()
        for line in self.lines:
            if label_key(line.name) is None:
                raise LabelError("A class needs a name. Nothing was changed.")
            typed = natural([line.name])[0] if whole else line.name
            name = staying[line.name] if line.name in staying else spelt.setdefault(label_key(typed), typed)
            names.append(name)
            if line.was not in (None, line.name):
                rename[was[line.was]] = name
            if line.description.strip() and (line.was == line.name or name not in descriptions):
                descriptions[name] = line.description
        # A list that is not fixed holds only what a label, a hint or a description names.
        if not fixed and (bare := set(names) - {*was.values(), *rename.values(), *descriptions}):
            raise LabelError(
                f'Describe the new class "{min(map(class_text, bare))}", or tick "Allow only these classes".'
            )
        return {"classes": [*dict.fromkeys(names)] if fixed else None, "rename": rename, "descriptions": descriptions}


class AimForm(Form):
    measure: Literal["accuracy", "recall"] | None = Field(description="Of the goal, or null for none.")
    level: float | None
    strategy: Key
    wanted: str | None = Field(description='The class that the strategy "rare" looks for.')

    @classmethod
    def of(cls, state: State, classes: Classes) -> Self:
        settings = state.settings
        measure, level = next(iter(settings.goal.items()), (None, None))
        wanted = settings.strategy_settings.get("wanted")
        wanted = None if wanted is None else class_text(classes.named(wanted) if classes.knows(wanted) else wanted)
        return cls.model_validate({"measure": measure, "level": level, "strategy": settings.strategy, "wanted": wanted})

    def changes(self, state: State, classes: Classes) -> dict[str, Any]:
        """A strategy that stays keeps the settings that the page does not show."""
        name = resolve(self.strategy).name
        own = dict(state.settings.strategy_settings) if name == state.settings.strategy else {}
        if name == "rare":
            own["wanted"] = None if self.wanted is None else classes.spell([self.wanted])[0]
        return {"strategy": BY_NAME[name](**own), "goal": {self.measure: self.level} if self.measure else {}}


class TextForm(Form):
    model: Literal["default", "none"] | None = Field(
        description="A browser can name no folder and nothing else to download. null stands for such a model."
    )

    @classmethod
    def of(cls, state: State, classes: Classes) -> Self:
        model = state.schema.text_model
        return cls(model="none" if model is None else "default" if model.name == DEFAULT else None)

    def changes(self, state: State, classes: Classes) -> dict[str, Any]:
        return {"text_model": self.model}


class ColumnsForm(Form):
    ignore: list[str]
    kinds: dict[str, str] = Field(description="Those that were chosen. The others are found from the cells.")
    id_column: str | None
    group_column: str | None
    cost_column: str | None

    @classmethod
    def of(cls, state: State, classes: Classes) -> Self:
        return cls(**{name: getattr(state.settings, name) for name in cls.model_fields})

    def changes(self, state: State, classes: Classes) -> dict[str, Any]:
        return {name: "" if value is None else value for name, value in self}

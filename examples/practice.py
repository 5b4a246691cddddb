"""Practice tables for the manual's guides, and a stand-in for the person who labels them.

Each table is written without its answers. This script knows them, and queryforest never sees more than a batch's.
The loans are real, and come with queryforest. The other tables are made up.
"""

import contextlib
import io
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import typer
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import queryforest as qf
from queryforest.cli import main

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False)
BLUE, PALE, RED = "#2563a8", "#a9c7e8", "#d1493f"


@cache
def loans() -> pl.DataFrame:
    table = qf.read_table(files(qf) / "cli/data/credit_data.csv.gz")
    return table.select(pl.exclude("Status"), risk="Status")


@cache
def payments(n: int = 10_000) -> pl.DataFrame:
    random = np.random.default_rng(0)
    payees = ["Airline", "Hotel", "Railway", "Cafe", "Grocer", "Web shop", "Stationer", "Cloud host", "App store"]
    payee, team = random.choice(payees, n), random.choice(["sales", "design", "support", "finance"], n)
    amount = random.lognormal(4, 1, n).round(2)
    rules = [
        (np.isin(payee, ["Cafe", "Grocer"]) | (payee == "Hotel") & (amount < 45), "meals"),
        (np.isin(payee, ["Airline", "Hotel", "Railway"]), "travel"),
        (np.isin(payee, ["Cloud host", "App store"]) | (payee == "Web shop") & (team == "design"), "software"),
        (amount > 120, "equipment"),
    ]
    account = np.select(*zip(*rules, strict=True), "supplies")
    account = np.where(random.random(n) < 0.005, random.permutation(account), account)  # Every ledger has exceptions.
    day = np.datetime64("2025-01-01") + random.integers(0, 365, n)
    return pl.DataFrame({"day": day, "payee": payee, "team": team, "amount": amount, "account": account})


@cache
def claims(n: int = 10_000) -> pl.DataFrame:
    random = np.random.default_rng(0)
    amount, days, earlier = random.lognormal(7, 0.8, n).round(), random.integers(1, 2000, n), random.poisson(0.8, n)
    damage = random.choice(["collision", "glass", "theft", "water"], n)
    suspect = (days < 120) & (amount > 2200) | (earlier >= 3) & (damage == "theft")
    fraud = random.random(n) < np.where(suspect, 0.75, 0.0005)
    columns = {"damage": damage, "amount": amount, "days_insured": days, "earlier_claims": earlier}
    return pl.DataFrame(columns | {"age": random.integers(18, 85, n), "finding": np.where(fraud, "fraud", "honest")})


@cache
def mixes(n: int = 3000) -> pl.DataFrame:
    random = np.random.default_rng(0)
    cement, water, ash = random.integers(220, 480, n), random.integers(150, 220, n), random.integers(0, 120, n)
    days, gravel = random.choice([3, 7, 14, 28], n), random.choice(["granite", "limestone", "recycled"], n)
    strength = 110 / 6 ** (water / (cement + ash / 2)) * days / (4 + 0.85 * days)
    strength *= np.where(gravel == "recycled", 0.8, 1) * random.normal(1, 0.04, n)
    columns = {"cement": cement, "water": water, "ash": ash, "gravel": gravel, "days": days}
    return pl.DataFrame(columns | {"strength": strength.round(1)})


@cache
def tickets(n: int = 400) -> pl.DataFrame:
    random = np.random.default_rng(0)
    troubles = {
        "billing": "I was charged twice|the invoice shows the wrong amount|I want my money back|my card was declined|"
        "the discount was not applied|there is a fee that I never agreed to|I need a receipt|the price went up",
        "delivery": "my parcel has not arrived|the courier left it next door|tracking has not moved for days|"
        "it went to my old address|the driver never rang|only one of two boxes came|my order is late|nothing was sent",
        "login": "I forgot my password|my account is locked|the reset link has expired|I cannot sign in|"
        "the code never reaches my phone|it does not know my user name|I keep being thrown out|someone else got in",
        "faults": "the screen is cracked|it will not switch on|the battery dies in an hour|a button fell off|"
        "it makes a grinding noise|the lid does not close|it gets very hot|water leaks from the bottom",
    }
    starts = ["Hello,", "Good morning,", "Sorry to bother you, but", "Once again", "Since Monday", "Dear team,"]
    ends = ["Please help.", "What can I do?", "Thanks in advance.", "This is urgent!", "Call me back.", "Any news?"]
    topics = random.choice(list(troubles), n)
    texts = [f"{random.choice(starts)} {random.choice(troubles[t].split('|'))}. {random.choice(ends)}" for t in topics]
    return pl.DataFrame({"message": texts, "topic": topics})


TABLES = {"risk": loans, "account": payments, "finding": claims, "strength": mixes, "topic": tickets}


def answers_for(rows: pl.DataFrame) -> pl.Series:
    """The name of the column to fill in tells which table the rows are from."""
    for target, table in TABLES.items():
        if target in rows.columns:
            return table()[target].gather(rows["row"].cast(int))
    raise typer.BadParameter(f"This is not from a practice table: it has none of the columns {', '.join(TABLES)}.")


@app.command()
def tables() -> None:
    """Write the practice tables into this folder."""
    for target, table in TABLES.items():
        table().drop(target).write_csv(f"{table.__name__}.csv")


@app.command()
def fill(batch: Path, slips: int = 0) -> None:
    """Fill in a batch with the true answers. With --slips, so many of the first get another class."""
    rows = qf.read_table(batch)
    answers = answers_for(rows)
    for line in range(slips):
        answers[line] = answers.filter(answers != answers[line])[0]
    rows = rows.with_columns(answers)
    rows.write_excel(batch) if batch.suffix == ".xlsx" else rows.write_csv(batch)


def said_by(*command: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
        try:
            main(command)
        except SystemExit as stop:
            if stop.code:
                raise SystemExit(said.getvalue()) from None
    return said.getvalue()


@app.command()
def repeat(project: str, rows: int = 50, times: int = 50) -> None:
    """Query, fill in and teach so many times, or until a goal is proved. Show what the last teach said."""
    batch, said = f"{project}-batch.csv", ""
    for _ in range(times):
        said_by("query", project, "-n", str(rows), "-o", batch)
        fill(Path(batch))
        if "Proved" in (said := said_by("teach", project, batch)):
            break
    print(said, end="")


@app.command()
def check(result: Path) -> None:
    """Compare a file from export or predict with the true answers, and draw that as a PNG file of the same name."""
    rows = qf.read_table(result)
    truth = answers_for(rows)
    figure = Figure(figsize=(6.4, 3), layout="constrained")
    axes = figure.subplots()
    draw = {"finding": draw_finds, "strength": draw_intervals, "risk": draw_scores}.get(truth.name, draw_labels)
    print(draw(axes, rows, truth))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(result.with_suffix(".png"))


def draw_labels(axes: Axes, rows: pl.DataFrame, truth: pl.Series) -> str:
    by_person, right = rows["source"] == "person", rows[truth.name] == truth
    classes, left = truth.unique().sort(descending=True), 0
    parts = {"by a person": by_person, "by the model, right": ~by_person & right, "by the model, wrong": ~right}
    for (name, part), colour in zip(parts.items(), (BLUE, PALE, RED), strict=True):
        counts = np.array([(part & (truth == each)).sum() for each in classes])
        axes.barh(classes, counts, left=left, color=colour, label=name)
        left += counts
    axes.set(xlabel="Rows labelled", xlim=(0, 1.03 * max(left)))
    return f"A person labelled {by_person.sum():,} of {len(rows):,} rows. {right.mean():.1%} of all labels are right."


def draw_scores(axes: Axes, rows: pl.DataFrame, truth: pl.Series) -> str:
    scores = [rows["p_bad"].filter(truth == each) for each in ("bad", "good")]
    axes.hist(scores, bins=10, range=(0, 1), color=[RED, PALE], label=["went bad", "was good"])
    axes.set(xlabel="The model's probability that a loan goes bad", ylabel="Loans")
    return f"{(rows['risk'] == truth).mean():.1%} of the predictions are right."


def draw_finds(axes: Axes, rows: pl.DataFrame, truth: pl.Series) -> str:
    batches = rows.group_by("batch").agg(pl.len(), found=(pl.col("finding") == "fraud").sum()).sort("batch")
    found, total = batches["found"].cum_sum(), (claims()["finding"] == "fraud").sum()
    axes.plot([0, *batches["len"].cum_sum()], [0, *found], ".-", color=BLUE, label="found")
    axes.plot(np.arange(len(rows)) * total / len(claims()), color=RED, label="expected at random")
    axes.axhline(total, color="grey", linestyle=":", label="all that there are")
    axes.set(xlabel="Claims looked at", ylabel="Frauds")
    return f"{len(rows):,} labels found {found[-1]} of the {total} frauds."


def draw_intervals(axes: Axes, rows: pl.DataFrame, truth: pl.Series) -> str:
    some = rows.with_columns(truth=truth).head(60).sort("strength")
    axes.vlines(range(60), some["low"], some["high"], color=PALE, linewidth=4, label="predicted interval")
    axes.plot(some["truth"], ".", color=BLUE, label="true strength")
    axes.set(xlabel="The first 60 mixes, by predicted strength", ylabel="Strength in MPa", xticks=[])
    return f"{((rows['low'] <= truth) & (truth <= rows['high'])).mean():.1%} of the true values lie in their interval."


if __name__ == "__main__":
    app()

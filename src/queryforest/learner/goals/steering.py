"""The next rows on the way to a goal: the model learns, and then its frozen guesses are mended and checked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import uniform
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.labels.goal import Check, Claim, Goal, Pursuit
from queryforest.learner.goals.outlook import Outlook, outlook_of
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies import Auto, Rare
from queryforest.strategies.ranking import by_score, take_first
from queryforest.strategies.round import Picks, Round, Rows, Strategy
from queryforest.strategies.spreading import in_turns

_FEWEST = 10  # rows that are worth a batch of their own
_HALF_BY_DOUBT = 150  # labels, at which the strategy chooses half of a batch


class Next(NamedTuple):
    picks: Picks
    pursuit: Pursuit | None  # to be kept before the rows go out
    proved: bool = False


def strategy_for(goal: Goal | None, strategy: Strategy) -> Strategy:
    """A goal of recall is a search, so the default gives way to "rare"."""
    if goal is None or goal.measure != "recall" or isinstance(strategy, Rare):
        return strategy
    if not isinstance(strategy, Auto):
        remedy = Remedy("Use {}.", Option("strategy", "rare"))
        raise QueryForestError(f'A goal of recall is a search, which "{strategy.name}" does not do.', remedy)
    return Rare()


def next_rows(now: Snapshot, n: int, excluded: Rows, allowed: NDArray[np.bool_] | None = None) -> Next:
    """At most n rows, by the goal if there is one. Where only some rows are `allowed`, nothing is drawn at random."""
    if now.pursuit is None:
        return Next(now.pick(n, excluded, allowed), None)
    now.pursuit.goal.check_size(len(now.pool))
    outlook = outlook_of(now, now.pursuit)
    pursuit, round = outlook.pursuit, now.round(excluded, allowed)
    if outlook.standing.proved or not round.n_open:
        return Next(Picks(np.zeros(0, np.int64), np.zeros(0)), pursuit, outlook.standing.proved)
    n, claim = min(n, round.n_open), outlook.claim
    if claim is None or (allowed is not None and not outlook.plan.mend):
        return Next(_learning(now, round, outlook, n, excluded, allowed), pursuit)
    rows = np.fromiter(claim.outside, np.int64)
    rows = rows[~np.isin(rows, round.closed)]  # They were drawn before, or the proof counts on their labels.
    rows, plan = rows[:n], outlook.plan
    wanted = max(plan.checks - outlook.standing.waiting, 0 if len(rows) else _FEWEST)
    if len(rows) < n and plan.mend >= (_FEWEST if allowed is None else 1):
        # Half of the room stays for checks, since only they can show that mending is not needed after all.
        room, taken = n - len(rows), np.append(excluded, rows)
        wanted = min(plan.mend, room if allowed is not None else (room + 1) // 2)
        rows = np.append(rows, _mending(now, now.round(taken, allowed), outlook, wanted, taken, allowed))
    if allowed is None:
        drawn, claim = _drawn(now.round(np.append(excluded, rows)), claim, min(wanted, n - len(rows)), plan.stake)
        rows = np.append(rows, drawn)
    scores = outlook.doubts[rows] if len(outlook.doubts) else np.zeros(len(rows))
    return Next(Picks(rows, scores.astype(np.float64)), replace(pursuit, claim=claim))


def _learning(
    now: Snapshot, round: Round, outlook: Outlook, n: int, excluded: Rows, allowed: NDArray[np.bool_] | None
) -> Picks:
    """The strategy's rows teach most, and the most doubted ones mend most. The latter take over as labels grow."""
    doubts = outlook.doubts
    if not len(doubts) or not round.can_learn:
        return now.pick(n, excluded, allowed)
    n = min(n, max(outlook.plan.mend, len(round.training) // 4, 2 * _FEWEST))
    share = _HALF_BY_DOUBT / (_HALF_BY_DOUBT + len(round.training))
    chosen, gains = (
        now.pick(max(int(n * share), 1), excluded, allowed).rows,
        doubts / round.prices(np.arange(len(doubts))),
    )
    scores = round.pool.keep(lambda part: gains[part.rows])
    rest = now.round(np.append(excluded, chosen), allowed)
    others = in_turns(rest, n - len(chosen), lambda left, size: take_first(left, size, scores, [by_score], chosen)).rows
    places = np.append(np.linspace(0, 1, len(chosen), False), np.linspace(0, 1, len(others), False))
    rows = np.append(chosen, others)[np.argsort(places, kind="stable")]
    return Picks(rows, doubts[rows].astype(np.float64))


def _mending(
    now: Snapshot, round: Round, outlook: Outlook, n: int, excluded: Rows, allowed: NDArray[np.bool_] | None
) -> Rows:
    """Copies and a group's further rows count too, since a frozen guess is mended only by its own row's label."""
    if not len(outlook.doubts):
        return now.pick(n, excluded, allowed).rows
    rows = np.delete(np.arange(len(round.pool)), round.closed)
    keys = uniform(round.key("ties"), rows) * 1e-9 - outlook.doubts[rows] / round.prices(rows)
    best = np.argpartition(keys, n - 1)[:n]
    return rows[best[np.argsort(keys[best])]]


def _drawn(round: Round, claim: Claim, n: int, stake: float) -> tuple[Rows, Claim]:
    done = len(claim.checks)
    if not len(rows := round.sample_open(n, f"claim {claim.number}, check {done}")):
        return rows, claim
    checks = [Check(row, round.n_open - at, stake) for at, row in enumerate(rows.tolist())]
    outside = dict.fromkeys(round.closed.tolist(), done) | {each.row: at for at, each in enumerate(checks, done + 1)}
    return rows, replace(claim, checks=(*claim.checks, *checks), outside=outside | claim.outside)

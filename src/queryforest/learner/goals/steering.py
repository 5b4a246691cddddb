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
    round = now.round(excluded, allowed)
    if now.pursuit is None:
        return Next(now.pick(n, round), None)
    now.pursuit.goal.check_size(len(now.pool))
    outlook = outlook_of(now, now.pursuit)
    if outlook.standing.proved or not round.n_open:
        return Next(Picks.none(), outlook.pursuit, outlook.standing.proved)
    n, claim, plan, checking = min(n, round.n_open), outlook.claim, outlook.plan, allowed is None
    if claim is None or not (checking or plan.mend):
        return Next(_learning(now, round, outlook, n), outlook.pursuit)
    rows = np.fromiter(claim.outside, np.int64)  # They were drawn before, or the proof counts on their labels.
    rows = rows[round.is_open(rows)][:n]
    wanted = max(plan.checks - outlook.standing.waiting, 0 if len(rows) else _FEWEST)
    if (room := n - len(rows)) and plan.mend >= (_FEWEST if checking else 1):
        # Half of the room stays for checks, since only they can show that mending is not needed after all.
        wanted = min(plan.mend, (room + 1) // 2 if checking else room)
        rows = np.append(rows, _mending(now, round.after(rows), outlook, wanted))
    if checking:
        drawn, claim = _drawn(round.after(rows), claim, min(wanted, n - len(rows)), plan.stake)
        rows = np.append(rows, drawn)
    scores = outlook.doubts[rows] if len(outlook.doubts) else np.zeros(len(rows))
    return Next(Picks(rows, scores.astype(np.float64)), replace(outlook.pursuit, claim=claim))


def _learning(now: Snapshot, round: Round, outlook: Outlook, n: int) -> Picks:
    """The strategy's rows teach most, and the most doubted ones mend most. The latter take over as labels grow."""
    doubts = outlook.doubts
    if not len(doubts) or not round.can_learn:
        return now.pick(n, round)
    n = min(n, max(outlook.plan.mend, len(round.training) // 4, 2 * _FEWEST))
    share = _HALF_BY_DOUBT / (_HALF_BY_DOUBT + len(round.training))
    chosen = now.pick(max(int(n * share), 1), round).rows
    gains = doubts / round.prices(np.arange(len(doubts)))
    scores = round.pool.keep(lambda part: gains[part.rows])

    def most_doubted(rest: Round, size: int) -> Picks:
        return take_first(rest, size, scores, [by_score], chosen)

    others = in_turns(round.after(chosen), n - len(chosen), most_doubted).rows
    places = np.append(np.linspace(0, 1, len(chosen), False), np.linspace(0, 1, len(others), False))
    rows = np.append(chosen, others)[np.argsort(places, kind="stable")]
    return Picks(rows, doubts[rows].astype(np.float64))


def _mending(now: Snapshot, round: Round, outlook: Outlook, n: int) -> Rows:
    """Copies and a group's further rows count too, since a frozen guess is mended only by its own row's label."""
    if not len(outlook.doubts):
        return now.pick(n, round).rows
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

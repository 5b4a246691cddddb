"""The log against a twin that keeps a list of lessons, and works everything out from the start each time."""

from collections import Counter

import numpy as np
import pytest

import queryforest as qf

ROWS = 10


class Twin:
    def __init__(self):
        self.lessons, self.undone, self.handouts = {}, set(), []

    def standing(self):
        return {number: lesson for number, lesson in self.lessons.items() if number not in self.undone}

    def answers(self):
        return {row: label for lesson in self.standing().values() for row, label in lesson.items()}

    def teach(self, number, answers):
        """An answer that repeats the present one is kept only if the row is waited for."""
        present, pending = self.answers(), self.pending()
        fresh = {row: label for row, label in answers.items() if present.get(row, ...) != label or row in pending}
        assert (number is not None) == bool(fresh)
        if fresh:
            self.lessons[number] = fresh

    def waiting(self):
        """A row that was handed out waits until a later lesson that still stands has it."""
        lessons = self.standing().items()
        return [(row, at) for row, at in self.handouts if not any(n > at and row in each for n, each in lessons)]

    def pending(self):
        return {row for row, _ in self.waiting()}


@pytest.mark.parametrize("seed", range(5))
def test_any_sequence_of_steps_gives_what_the_twin_gives(tmp_path, seed):
    random, twin = np.random.default_rng(seed), Twin()
    project = qf.Project.create(tmp_path / "job", np.arange(ROWS)[:, None] / 2, strategy="random", random_state=seed)
    for step in random.choice(["teach", "teach", "skip", "undo", "undo", "undo", "query", "query", "release"], 50):
        rows = random.choice(ROWS, random.integers(1, 4), replace=False).tolist()
        if step == "teach":
            labels = random.choice(["a", "b", "c"], len(rows)).tolist()
            twin.teach(project.teach(rows, labels).number, dict(zip(rows, labels, strict=True)))
        elif step == "skip":
            twin.teach(project.skip(rows).number, dict.fromkeys(rows))
        elif step == "undo" and twin.standing():
            number = int(random.choice(list(twin.standing())))
            assert project.undo(None if number == max(twin.standing()) else number) == number
            twin.undone.add(number)
        elif step == "query":
            free, batch = set(range(ROWS)) - set(twin.answers()) - twin.pending(), project.query(3).rows.tolist()
            assert len(free.intersection(batch)) == len(batch) == min(3, len(free))
            twin.handouts += [(row, max(twin.lessons, default=0)) for row in batch]
        elif step == "release":
            released = [each for each in twin.waiting() if each[0] in rows]
            assert project.release(rows) == len(released)
            twin.handouts = [each for each in twin.handouts if each not in released]
        answers, status = twin.answers(), project.status()
        assert project.labelled()[1].tolist() == [answers[row] for row in sorted(answers) if answers[row]]
        assert Counter({None: status["skipped"], **status["classes"]}) == Counter(answers.values())
        assert set(project.pending().rows.tolist()) == twin.pending()
    assert project.history().select("teaching", "row", "label", "undone").rows() == [
        (number, row, lesson[row], number in twin.undone)
        for number, lesson in twin.lessons.items()
        for row in sorted(lesson)
    ]


def test_a_row_stays_answered_while_any_of_its_answers_stands(tmp_path):
    project = qf.Project.create(tmp_path / "job", np.arange(ROWS)[:, None] / 2)
    batch = project.query(1)
    for label in "abc":
        project.teach(batch, [label])
    project.undo(1)
    project.undo(3)
    assert (project.labelled()[1].tolist(), len(project.pending())) == (["b"], 0)

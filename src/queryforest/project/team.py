"""How the labelling page shares out the work."""

from dataclasses import dataclass
from sqlite3 import Connection

from queryforest import checks
from queryforest.errors import QueryForestError
from queryforest.project.db import stored

_LONGEST_LEASE = 365 * 24 * 60


@dataclass(frozen=True)
class Team:
    audit_share: float = 0.0  # of the new rows, drawn at random to measure the model
    double_share: float = 0.0  # of the training rows, which go to a second person
    lease_minutes: float = 30  # without a sign of a person, after which their rows return to the pool

    def __post_init__(self) -> None:
        for name in ("audit_share", "double_share"):
            if checks.not_negative(name, share := getattr(self, name)) > 1:
                raise QueryForestError(f"{name} must be from 0 to 1, not {share!r}.")
        if not 0 < checks.not_negative("lease_minutes", self.lease_minutes) <= _LONGEST_LEASE:
            raise QueryForestError(
                f"The lease must be above 0 and at most {_LONGEST_LEASE:,} minutes, not {self.lease_minutes!r}."
            )

    @classmethod
    def load(cls, db: Connection) -> "Team":
        return stored.load(db, "team", cls)

    def save(self, db: Connection) -> None:
        stored.save(db, "team", self)

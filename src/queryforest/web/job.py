"""The project that is served, with what the routes keep beside it."""

import hashlib
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from queryforest.errors import ProjectError
from queryforest.labels.classes import class_text
from queryforest.project.db import database, log
from queryforest.project.project import Project
from queryforest.project.serving.desk import Desk
from queryforest.project.serving.profiles import Profiles
from queryforest.project.serving.team import Team
from queryforest.project.standing import status_of
from queryforest.project.storage import creation
from queryforest.web.progress import Progress
from queryforest.web.upload import Upload

_ALL_BUT_ONE = -2  # cores for rounds and fits, which leaves one for the requests


class Job:
    def __init__(self, project: Project) -> None:
        self.project, self.desk = project, Desk(project)
        self.progress = Progress(self.desk)
        # A part's file has a random name, and the first part stays for the life of a project, wherever that is moved.
        self.key = hashlib.sha256(repr(project._state().parts[0]).encode()).hexdigest()[:16]
        self._profiles, self._lock = Profiles(project._state()), threading.Lock()

    def profiles(self) -> Profiles:
        """Of the present rows and settings, which a command may have changed."""
        state = self.project._state()
        with self._lock:
            if self._profiles.state.edition < state.edition:
                self._profiles = Profiles(state)
            return self._profiles

    def summary(self) -> dict[str, Any]:
        with self.project._reading() as (db, state):
            status, team, revision = status_of(db, state), Team.load(db), log.revision(db)
            counts, names = log.tallies(db, state.settings), log.classes(db, state.settings).names
            people = log.people(db)
        return {
            name: status[name] for name in ("target", "task", "rows", "labelled", "audited", "skipped", "pending")
        } | {
            "ready": True,
            "key": self.key,
            "name": self.project.path.resolve().name,
            "classes": [{"name": class_text(name), "count": counts[name]} for name in names],
            "fixed_classes": bool(state.settings.classes),
            "id_name": status["id"],
            "edition": state.edition + revision,
            "layout": state.edition,
            "team": asdict(team),
            "people": people,
        }


class Site:
    """A folder that holds a project, or will once the page or `init` has made one."""

    def __init__(self, folder: Path, n_jobs: int | None) -> None:
        self.folder, self.n_jobs, self.upload = folder.expanduser().absolute(), n_jobs, Upload()
        self._job: Job | None = None
        self._lock = threading.Lock()
        if self.job() is None:
            try:
                creation.require_free(self.folder)
            except ProjectError:
                raise ProjectError(
                    f"{folder} is no project. Name a project's folder, or a new folder to start one from the page."
                ) from None

    def job(self) -> Job | None:
        with self._lock:
            if self._job is None and (self.folder / database.FILE).exists():
                job = Job(Project.open(self.folder, n_jobs=self.n_jobs or _ALL_BUT_ONE))
                job.desk.start()
                self._job = job
            return self._job

    @property
    def started(self) -> Job | None:
        """As `job`, without a look at the disk."""
        return self._job

    def close(self) -> None:
        self.upload.discard()
        if self._job is not None:
            self._job.desk.close()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]


async def _job(site: TheSite) -> Job:
    job = site.started or await run_in_threadpool(site.job)
    if job is None:
        raise HTTPException(409, "There is no project yet. Start one from the page, or with `queryforest init`.")
    return job


TheJob = Annotated[Job, Depends(_job)]

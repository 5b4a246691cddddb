"""The folder that is served, and its project once there is one."""

import threading
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from queryforest.errors import ProjectError
from queryforest.project.project import Project
from queryforest.project.serving.desk import Desk
from queryforest.project.serving.lookups import Lookups
from queryforest.project.serving.reports import Reporter
from queryforest.project.starting_over import clear_away, give_up
from queryforest.project.storage.staging import holds_project, require_free
from queryforest.project.workspace import Workspace
from queryforest.web.change_line import ChangeLine
from queryforest.web.upload import Uploads

_ALL_BUT_ONE = -2  # cores for rounds and fits, which leaves one for the requests


class Job:
    """The project that is served, with all that the routes ask of it."""

    def __init__(self, folder: Path, n_jobs: int | None, model: object) -> None:
        n_jobs = n_jobs or _ALL_BUT_ONE
        self.desk = Desk(Workspace(folder, n_jobs, run_model=model))
        self.project = Project(folder, model=model, n_jobs=n_jobs)
        self.changes = ChangeLine()
        self.lookups, self.reporter = Lookups(self.desk), Reporter(self.desk)


class Site:
    """A folder that holds a project, or will once the page or `init` has made one."""

    def __init__(self, folder: Path, n_jobs: int | None, model: object = None) -> None:
        self.folder, self.n_jobs, self.uploads = folder.expanduser().absolute(), n_jobs, Uploads()
        self._model = model
        self._job: Job | None = None
        self._lock = threading.Lock()
        if self.job() is None:
            try:
                require_free(self.folder)
            except ProjectError:
                raise ProjectError(
                    f"{folder} is no project. Name a project's folder, or a new folder to start one from the page."
                ) from None

    def job(self) -> Job | None:
        with self._lock:
            if self._job is None and holds_project(self.folder):
                job = Job(self.folder, self.n_jobs, self._model)
                job.desk.start()
                self._job = job
            return self._job

    @property
    def started(self) -> Job | None:
        """As `job`, without a look at the disk."""
        return self._job

    def start_over(self, job: Job) -> None:
        """Delete this job's project, unless it holds anyone's work."""
        if job.changes.busy:
            raise ProjectError("A change of the settings is under way. Wait for its end.")
        give_up(job.desk.workspace)
        with self._lock:
            job.desk.close()
            self._job = None
            clear_away(self.folder)

    def close(self) -> None:
        self.uploads.clear()
        if self._job is not None:
            self._job.desk.close()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]


async def _job(site: TheSite) -> Job:
    job = site.started or await run_in_threadpool(site.job)
    if job is None:
        raise HTTPException(409, "There is no project yet. Start one from the page.")
    return job


TheJob = Annotated[Job, Depends(_job)]

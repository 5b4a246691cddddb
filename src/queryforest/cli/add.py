"""`queryforest add`."""

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.passwords import place
from queryforest.cli.terminal import show
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import counted

EXAMPLE = "Example: queryforest add job next-week.csv"


@options.with_reading_or_query
def add(
    folder: steps.Folder,
    data: options.Source,
    relearn: options.Relearn = False,
    jobs: options.Jobs = None,
    *,
    reading: ReadOptions,
) -> None:
    """Put more rows into the pool. Old ids keep their meaning, and known ids are not doubled."""
    project = qf.Project.open(folder, n_jobs=jobs)
    with steps.working("Reading and coding the rows"):
        added = project.add(place(data), relearn=relearn, **options.reading_flags(reading))
    known = f" Left out {counted(added.known, 'row')} that the project has already." if added.known else ""
    show(f"Added {counted(added.rows, 'row')}, with {counted(added.labels, 'label')}.{known}")
    status = project.status()
    steps.show_counts(status)
    steps.tell_next(folder, status)

"""A project on a Dask cluster whose workers see its folder. They read its files themselves, so no rows are sent."""

from typing import TYPE_CHECKING

from queryforest.project import store

if TYPE_CHECKING:
    from queryforest.project.state import State
    from queryforest.table.pool import Pool


def shared_pool(state: "State", scheduler: str) -> "Pool":
    from queryforest.table.cluster import Cluster
    from queryforest.table.dask_pool import share_out

    cluster = Cluster.at(scheduler)
    cluster.require_files([state.folder / store.FOLDER / state.table.parts[-1].file])
    return share_out(state.pool, cluster)

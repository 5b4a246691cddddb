"""What queryforest raises and warns with. Every message names the cause and, where there is one, the remedy."""


class QueryForestError(ValueError):
    """Bad input or a request that cannot be met. The call that raised it has changed nothing."""


class TableError(QueryForestError):
    """A file or frame cannot be read as a table, or does not fit the schema."""


class CellTypeError(TableError, TypeError):
    """A cell is a list or a record. scikit-learn expects a TypeError for that."""


class ModelError(QueryForestError):
    """A file cannot be loaded as a model, or a model cannot be saved as one."""


class LabelError(QueryForestError):
    """Labels, or the rows that they are meant for, cannot be accepted."""


class ProjectError(QueryForestError):
    """A project cannot be made, opened or changed as asked."""


class QueryForestWarning(UserWarning):
    """Something was decided about the input that the user should know of."""

"""A fitted model as the inner layers use it."""

from queryforest.models.model import Model

Fitted = Model

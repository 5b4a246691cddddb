"""Measuring learners: simulation, learning curves and their plots."""

"""Predictors: labelled codes in, a fitted model out."""

"""scikit-learn estimators: thin fronts on the models."""

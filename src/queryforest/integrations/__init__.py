"""Fronts for other tools: modAL, scikit-activeml and Label Studio. Import the one that you need."""

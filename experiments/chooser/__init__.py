"""Fit the ranker of `whichk.choose`: `python -m experiments.chooser`."""

"""The wider study: every rule on many sets. `trials` measure, `resuming` runs them, the rest report."""

"""Turn the experiments' tables into the files of `results/`. Nothing is measured here."""

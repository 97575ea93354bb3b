"""The real suite: how well the labels of `choose` agree with known classes, beside other methods."""

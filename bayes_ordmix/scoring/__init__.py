"""Scores of response patterns, in and out of sample: once, for fits, `select` and the baseline."""

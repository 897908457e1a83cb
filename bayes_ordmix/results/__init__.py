"""Fitted models: prediction, scores, tables and comparison."""

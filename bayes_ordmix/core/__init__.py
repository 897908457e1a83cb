"""The records and protocols that models, inference and results have in common."""

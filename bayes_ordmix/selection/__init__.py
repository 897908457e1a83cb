"""Choices that the data make: the likelihood, the family, the response style and the number of classes."""

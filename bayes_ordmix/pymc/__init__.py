"""The PyMC side: blocks for users' models, the built-in models as graphs, and graphs as parameters."""

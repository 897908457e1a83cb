"""The errors and warnings that the package raises."""


class InputError(ValueError):
    """A fault in the user's data or options. The message names the cause and the remedy."""


class NotIdentifiedError(InputError):
    """The items cannot identify the model that was asked for."""


class ModelTooLargeError(InputError):
    """The model has more parameters than the package's limit."""


class DataWarning(UserWarning):
    """The data can be used, but hold something that the user should look at."""


class ConvergenceWarning(UserWarning):
    """A fit, or a score computed from it, failed its checks and should not be trusted."""

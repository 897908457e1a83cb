"""Respell the Python keywords in the library's messages as command-line options."""

import ast
import re
import shlex

from .values import joined

_KEYWORDS = (
    "items|continuous|nominal|categorical|stationary|stable_trait|transitions|adjust|"
    "id|occasion|categories|missing|counts|weights|cluster|strata|drop_bad_keys|covariates|"
    "occasions|wide|sheet|encoding|header|names|decimal|"
    "n_components|correlations|variances|factors|response_style|likelihood|method|item_rank|occasion_rank|cores"
)
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = rf"""\[(?:{_TEXT}|[^]'"])*]|\{{(?:{_TEXT}|[^}}'"])*}}|{_TEXT}|True|False|-?\d+|\.\.\."""
# Quoted text is matched too, so that a user's label such as 'id=3' is passed over; likewise a model.
_MENTION = re.compile(rf"(?<![\w-])(?:({_KEYWORDS})=({_VALUE})?|{_TEXT}|\w+GMM\(n_components=[^)]*\))")
_PYTHON_ONLY = {
    ", or pass its values": "",
    "Build the data with": "Give",
    "when building the data to fit": "when fitting",
    " or covariance='EII'": "",
    "; LatentGMM allows": "; the latent model allows",
    "describe()": "the report",
    "='equal' or 'zero'": "='equal' or zero",
}


def as_options(message: str) -> str:
    """Return the message with, for instance, ``--missing 7,9`` in place of ``missing=[7, 9]``."""
    for phrase, replacement in _PYTHON_ONLY.items():
        message = message.replace(phrase, replacement)
    return _MENTION.sub(lambda found: _option(found[1], found[2]) if found[1] else found[0], message)


def _option(keyword: str, literal: str | None) -> str:
    option = "--" + keyword.removeprefix("n_").replace("_", "-")
    if literal == "False":
        return option.replace("--", "--no-")
    if literal in (None, "True", "...", "[...]"):
        return option
    try:
        value = ast.literal_eval(literal or "")
    except ValueError, SyntaxError:  # a pattern, such as {item: [...]}
        return f"{option} ITEM=..."
    if isinstance(value, dict):
        texts = [f"{item}={_list(labels)}" for item, labels in value.items()]
    else:
        texts = [_list(value) if isinstance(value, list) else str(value)]
    return " ".join(f"{option} {shlex.quote(text)}" for text in texts)


def _list(values: list[object]) -> str:
    return joined("..." if value is Ellipsis else value for value in values)

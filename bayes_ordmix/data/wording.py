"""What the words of common answer scales mean."""

import re

from .answers import Label, key_of

# Each runs from low to high. They order the suggestion in an error message and never the data.
_LADDERS = [
    "strongly disagree|disagree|somewhat disagree|slightly disagree|neutral|undecided|"
    "neither agree nor disagree|slightly agree|somewhat agree|agree|strongly agree",
    "never|almost never|rarely|seldom|occasionally|sometimes|often|usually|very often|almost always|always",
    "not at all|several days|more than half the days|nearly every day",
    "not at all|a little|slightly|somewhat|moderately|quite a bit|very|a lot|very much|extremely",
    "very dissatisfied|dissatisfied|neutral|satisfied|very satisfied",
    "very poor|poor|fair|good|very good|excellent",
    "none|very low|low|mild|medium|moderate|high|severe|very high|very severe",
    "no|maybe|yes",
]
_NON_ANSWER = re.compile(
    r"(?:[-+(]?\d+\W+)?(?:(?:do not|don'?t) know|dk|refus(?:ed|al)|no answer|not applicable|n/?a|iap|missing|"
    r"prefer not to (?:say|answer)|can'?t choose|no opinion)"
)


def is_non_answer(label: Label) -> bool:
    """Whether the label reads like "Don't know" or "Refused"."""
    return bool(_NON_ANSWER.fullmatch(str(key_of(label))))


def likely_order(labels: list[Label]) -> list[Label] | None:
    """The labels from low to high, if they all belong to one well-known scale."""
    by_key = {key_of(label): label for label in labels}
    for ladder in _LADDERS:
        ordered = [by_key[word] for word in ladder.split("|") if word in by_key]
        if len(ordered) == len(labels):
            return ordered
    return None

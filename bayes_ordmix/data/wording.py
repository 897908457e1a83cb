"""What the words of common answer scales mean."""

import re

from .answers import Label, key_of

# Each runs from low to high; words with a slash between them have no agreed order. They order the
# suggestion in an error message and never the data.
_LADDERS = [
    "strongly disagree/completely disagree/totally disagree/disagree strongly|"
    "disagree/somewhat disagree/slightly disagree|neutral/undecided/neither/neither agree nor disagree|"
    "slightly agree/somewhat agree/agree|strongly agree/completely agree/totally agree/agree strongly",
    "never|almost never/rarely/seldom|occasionally/sometimes|often/frequently/usually/very often|"
    "almost always|always",
    "not at all|several days|more than half the days|nearly every day",
    "not at all|a little/slightly/somewhat|moderately|quite a bit/very/a lot/very much|extremely",
    "very dissatisfied|dissatisfied/somewhat dissatisfied|neutral/neither satisfied nor dissatisfied|"
    "somewhat satisfied/satisfied|very satisfied",
    "very poor|poor|fair/average|good|very good|excellent",
    "none|very low|low/mild|medium/moderate|high/severe|very high/very severe",
    "no|maybe|yes",
]
_NUMBERING = re.compile(r"^[-+(\[]?\d+\W+")
_NON_ANSWER = re.compile(
    r"(?:^|[/(,;-] ?|\bor )(?:i )?(?:(?:do not|don'?t) know|dk|refus(?:ed|al)|declined?(?: to \w+)?|"
    r"no (?:answer|response|opinion)|not (?:answered|asked|stated|ascertained)|n/?a|n\.a\.|iap|missing|"
    r"skipped|can'?t choose|wei(?:ß|ss) (?:ich )?nicht|keine angabe|(?:je )?ne sai[st] pas|no sabe|no sé|"
    r"no contesta|ns/nc|weet (?:ik )?niet|non s[ao]|não s(?:abe|ei)|vet (?:ej|inte|ikke))"
    r"(?: ?[/(),;.]|$| or | -)|"
    r"\b(?:not |in)applicable\b|\b(?:prefer|rather) not\b|\b(?:do not|don'?t) (?:wish|want) to (?:say|answer)"
)
# Each can be a real answer too: in the middle of a scale, or at the end of one that is worded with its stem.
_DOUBTFUL_ENDS = {
    r"not sure|unsure|uncertain": r"sure|certain|confiden",
    r"(?:does not|doesn'?t|did not) apply(?: to .*)?": r"appl",
    r"unfamiliar|not familiar|never heard of.*": r"familiar|heard|know",
    r"(?:can'?t|cannot|hard to|unable to) (?:say|tell|judge|rate)|unknown|other": r"\b(?:can|able)\b",
}


def _words(label: Label) -> str:
    return _NUMBERING.sub("", str(key_of(label)))


def is_non_answer(label: Label) -> bool:
    """Whether the label reads like "Don't know" or "Refused"."""
    return bool(_NON_ANSWER.search(_words(label)))


def non_answers(scale: list[Label]) -> list[Label]:
    """The labels of a scale that read like no answer, "Not sure" at one of its ends included."""
    rest = [label for label in scale if not is_non_answer(label)]
    doubtful = [
        label
        for label in rest[:1] + rest[-1:]
        for phrase, stem in _DOUBTFUL_ENDS.items()
        if re.fullmatch(phrase, _words(label))
        and not any(re.search(stem, _words(other)) for other in rest if other != label)
    ]
    return [label for label in scale if label not in rest or label in doubtful]


def _steps(labels: list[Label]) -> list[tuple[int, int]] | None:
    """Each label's rung and its place on the rung, if all belong to one well-known scale."""
    for ladder in _LADDERS:
        steps = {
            word: (rung, place)
            for rung, words in enumerate(ladder.split("|"))
            for place, word in enumerate(words.split("/"))
        }
        if all(_words(label) in steps for label in labels):
            return [steps[_words(label)] for label in labels]
    return None


def likely_order(labels: list[Label]) -> list[Label] | None:
    """The labels from low to high, if they all belong to one well-known scale."""
    steps = _steps(labels)
    return [labels[place] for place in sorted(range(len(labels)), key=steps.__getitem__)] if steps else None


def contradicts_wording(scale: list[Label]) -> bool:
    """Whether the labels belong to a well-known scale, but run neither up it nor down it."""
    rungs = [rung for rung, _ in _steps(scale) or []]
    return rungs not in (sorted(rungs), sorted(rungs, reverse=True))

"""Can a job use `pod_labels_overwrite_allowed`, or its twin for annotations, to rewrite a key of ours?

The runner looks for the pattern anywhere in the job's `key=value`, and the job chooses the value.
"""

import re

CAUSE = "lets a job rewrite the labels and annotations that protect it."
FIX = 'Begin it with ^ and name the keys that jobs may set, as in "^(team|owner)=".'
_OURS = ("warmfleet/", "cluster-autoscaler.")
# One piece of a regular expression: a `structure` such as a bracket or a repeat, or else what matches one character.
_TOKEN = re.compile(
    r"(?P<structure>\(\?[is]*[:)]|\(\?P<\w+>|\{\d+,?\d*\}|\\A|[()|^$*+?])"
    r"|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]\\])*+\]|\\x\w\w|\\\d+|\\.|.",
    re.DOTALL,
)


def can_match_ours(pattern: str) -> bool:
    """Whether the pattern may match a text that begins as our keys do. If Python cannot read it, we assume so."""

    def or_the_end(token: re.Match[str]) -> str:
        # Only the start of the text is known. Past its end, any character that the pattern asks for may be there.
        character = "." if "[:" in token[0] else token[0]  # Python has no [[:alpha:]]
        return token["structure"] or rf"(?:{character}|\Z)"

    try:
        partial = re.compile(_TOKEN.sub(or_the_end, pattern))
    except (re.error, RecursionError, OverflowError):
        return True
    return bool(pattern) and any(map(partial.search, _OURS))

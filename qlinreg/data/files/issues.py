"""Collect the reasons to reject a file into one error message."""

from collections.abc import Sequence
from dataclasses import dataclass

from qlinreg.data.files.table import format_list


@dataclass(frozen=True)
class Issue:
    """Describe one reason to reject a file."""

    message: str
    suggestion: str = ""  # The command-line options that resolve it, if no guess is needed.
    location: str = ""  # The column, with its first offending cell if there is one.
    reason: str = ""  # The key by which the issues of several columns are merged.


def format_issues(issues: Sequence[Issue]) -> str:
    """Join the reasons to reject a file into one error message.

    The message states each distinct reason once, and ends with the command-line options that would
    resolve them.
    """
    groups: dict[tuple[str, str], list[Issue]] = {}
    for issue in issues:
        flag = issue.suggestion.partition(" ")[0]
        groups.setdefault((issue.reason or issue.message, flag), []).append(issue)
    sentences = []
    for number, (first, *others) in enumerate(groups.values(), 1):
        sentences.append(f"({number}) {first.message}" if len(groups) > 1 else first.message)
        if locations := [issue.location for issue in others if issue.location]:
            noun = "columns" if len(locations) > 1 else "column"
            sentences.append(
                f"The same applies to {noun} {format_list(locations, 50, format_item=str)}."
            )
    suggestions = dict.fromkeys(issue.suggestion for issue in issues if issue.suggestion)
    if suggestions:
        resolves_all = all(issue.suggestion for issue in issues)
        sentences.append("To go on, add:" if resolves_all else "Also add:")
    return " ".join([*sentences, *suggestions])

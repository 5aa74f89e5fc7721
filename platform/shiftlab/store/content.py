"""Users' files and plug-ins are known by the hashes in their descriptions, so they may move."""

import re
from typing import Any

from shiftlab.settings.catalog import domain_parts


def hashes_in(description: str) -> list[str]:
    return re.findall(r"sha256 \w+", description)


def paths_in(domain: str) -> list[str]:
    return [part.removeprefix("video:") for part in domain_parts(domain) if part.startswith("video:")]


def renamed_in(value: Any, renamed: dict[str, str]) -> Any:
    """Every text in `value`, with whole paths and hashes replaced as `renamed` says."""
    if not renamed:
        return value
    if isinstance(value, dict):
        return {key: renamed_in(inner, renamed) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [renamed_in(inner, renamed) for inner in value]
    if not isinstance(value, str):
        return value
    choices = "|".join(map(re.escape, sorted(renamed, key=len, reverse=True)))
    return re.sub(rf"(?:^|(?<=[:(]))(?:{choices})(?=$|[,;)+])", lambda match: renamed[match[0]], value)


def chained(earlier: dict[str, str], later: dict[str, str]) -> dict[str, str]:
    both = {old: later.get(new, new) for old, new in earlier.items()} | later
    return {old: new for old, new in both.items() if old != new}

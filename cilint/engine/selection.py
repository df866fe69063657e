"""Which rules run."""

from __future__ import annotations

from collections.abc import Iterable

from cilint.engine.errors import UsageError, did_you_mean
from cilint.rules import Rule, families, load_rule


def rule_named(name: str) -> Rule:
    if members := [rule for rule, family in families().items() if family == name]:
        raise UsageError(f"{name} is a family; its rules are {', '.join(members)}")
    if name not in families():
        raise UsageError(f"there is no rule {name}{did_you_mean(name, families())}")
    return load_rule(name)


def rules_named(names: Iterable[str] | str) -> set[str]:
    """Each name is a rule or a family, or several of them with commas between."""
    names = [names] if isinstance(names, str) else names
    found = set()
    for name in filter(None, (part.strip() for listed in names for part in listed.split(","))):
        matching = {rule for rule, family in families().items() if name in (rule, family)}
        if not matching:
            choices = [*families(), *families().values()]
            raise UsageError(f"there is no rule or family {name}{did_you_mean(name, choices)}")
        found |= matching
    return found

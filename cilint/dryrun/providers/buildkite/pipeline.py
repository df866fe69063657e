"""Turns a pipeline's command steps into legs: groups, matrices and skipped steps."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from cilint.dryrun.documents import (
    GO,
    Data,
    Items,
    Table,
    data_of,
    rewritten,
    rows_of,
    tables,
    texts,
)
from cilint.dryrun.legs import Outcome
from cilint.dryrun.pipeline_files import read_documents, start_of
from cilint.dryrun.providers.buildkite import DEFAULT_FILES
from cilint.dryrun.providers.buildkite.interpolation import fill_matrix, interpolate
from cilint.dryrun.providers.buildkite.leg import foreign_key, run_leg
from cilint.model.trace import Leg
from cilint.model.value import EMPTY, Value
from cilint.source.repository import Repository
from cilint.source.text import InvalidFile, Span
from cilint.syntax.yaml import Node

# Placeholders, and aliases whose anchors another file may bring.
_TEMPLATE = re.compile(r"(?m)\{%|<%|\{\{(?!\s*matrix)|^\s*(?:- )?[$@%]|[:-] \*\w")
_EMOJI = re.compile(r"(?<!\w):[a-z][\w+-]*:")


def run_file(repository: Repository, path: str, outcome: Outcome) -> None:
    is_yaml = False
    try:
        nodes = read_documents(repository, path)
        is_yaml = True
        pipeline = _pipeline_of(nodes, start_of(repository, path))
    except InvalidFile as error:
        # A file that is not known to be uploaded may be a template, or a generator's input.
        is_plain = not is_yaml and not _TEMPLATE.search(error.span.file.text)
        if is_plain or _is_uploaded(repository, path):
            outcome.invalid.append(error)
        return
    variables: dict[str, Value] = {}
    for name, value in pipeline.table("env").items():
        variables[name] = interpolate(value, variables) if isinstance(value, Value) else EMPTY
    at_upload = partial(interpolate, variables=variables)
    shared = pipeline.mapped(lambda item: rewritten(item, at_upload))
    shared.table("env").update(variables)
    for groups, step in _command_steps(shared.get("steps"), ()):
        place = step.span.before
        for row, adjustment in _rows(step, partial(repository.shortfalls.past_limit, span=place)):
            with repository.shortfalls.contained(place):
                filled = rewritten(step, partial(fill_matrix, row=row))
                assert isinstance(filled, Table)
                leg = _leg(path, groups, step, row, filled.overlaid(adjustment))
                outcome.traces.append(run_leg(repository, leg, filled, shared))


def _pipeline_of(nodes: Sequence[Node], start: Span) -> Table:
    if not nodes:
        raise InvalidFile("the pipeline is empty", start)
    data, span = data_of(nodes[0], GO), nodes[0].span
    if isinstance(data, Items):
        pipeline = Table(span)
        pipeline.put("steps", data, span)
        return pipeline
    if not isinstance(data, Table):
        raise InvalidFile("a pipeline must be a map with steps, or a list of steps", span.before)
    if isinstance(data.get("steps"), Table | Value):
        raise InvalidFile("steps must be a list", data.places["steps"])
    return data


def _is_uploaded(repository: Repository, path: str) -> bool:
    command = re.compile(rf"pipeline upload\s+(?:\./)?{re.escape(path)}")
    files = filter(None, map(repository.read, DEFAULT_FILES))
    return path in DEFAULT_FILES or any(command.search(file.text) for file in files)


def _tolerates(step: Table) -> bool:
    """A list of statuses counts if it has 1, which is how a test or a build fails."""
    entries = tables(step.get("soft_fail"))
    statuses = [one for entry in entries for one in texts(entry.get("exit_status"))]
    return bool(step.switch("soft_fail")) or any(one.text in ("1", "*") for one in statuses)


def _is_skipped(holder: Table) -> bool:
    reason = holder.text("skip")
    return bool(reason and reason.text and reason.known and holder.switch("skip") is not False)


def _command_steps(steps: Data, groups: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Table]]:
    for step in tables(steps):
        if _is_skipped(step) or step.switch("if") is False:
            continue
        if "steps" in step:
            yield from _command_steps(step["steps"], (*groups, _title(step.text("group", "label"))))
        elif step.keys() & {"command", "commands", "plugins"}:
            yield groups, step


def _title(label: Value | None) -> str:
    return " ".join(_EMOJI.sub("", str(label or EMPTY)).split())


def _rows(
    step: Table, past_limit: Callable[[str], None]
) -> list[tuple[Mapping[str, Value], Table]]:
    """Each row, with what its adjustment says of it."""
    matrix = step.table("matrix")
    setup = matrix.get("setup") or step.get("matrix")
    axes: Mapping[str, Data] = setup if isinstance(setup, Table) else {"matrix": setup}
    filled = {name: values for name, axis in axes.items() if (values := texts(axis))}
    rows = {
        repr(sorted(row.items())): (row, Table(step.span)) for row in rows_of(filled, past_limit)
    }
    for adjustment in tables(matrix.get("adjustments")):
        given = adjustment.table("with") or {"matrix": adjustment.get("with")}
        row = {name: value for name, value in given.items() if isinstance(value, Value)}
        key = repr(sorted(row.items()))
        rows[key] = (rows[key][0] if key in rows else row, adjustment)
    if len(rows) > 1:
        rows.pop("[]", None)
    return [(row, adjustment) for row, adjustment in rows.values() if not _is_skipped(adjustment)]


def _leg(
    path: str, groups: tuple[str, ...], step: Table, row: Mapping[str, Value], filled: Table
) -> Leg:
    named_by = next((key for key in ("label", "name", "key") if step.text(key)), None)
    commands = texts(step.get("commands") or step.get("command"))
    name = _title(step.text(named_by or "")) or _title(step.text("key"))
    name = name or (str(commands[0]).strip().partition("\n")[0] if commands else "step")
    timeout = filled.text("timeout_in_minutes")
    return Leg(
        "buildkite",
        path,
        " / ".join(filter(None, (*groups, name))),
        step.places[named_by or next(iter(step))],
        row,
        timeout or (Value.unknown("timeout") if foreign_key(step) else None),
        Value.of("soft_fail", filled.places["soft_fail"]) if _tolerates(filled) else None,
    )

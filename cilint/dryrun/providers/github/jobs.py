"""Runs a workflow's jobs in `needs` order, each for every row of its matrix."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

from cilint.dryrun.flow import Flow
from cilint.dryrun.legs import Compared, Outcome, note_comparisons
from cilint.dryrun.providers.github import contexts, matrix
from cilint.dryrun.providers.github.data import FALSE, Data, Object, Plain, text_of, to_json
from cilint.dryrun.providers.github.evaluation import Evaluator, unknown
from cilint.dryrun.providers.github.leg import Job, Outputs, run_leg
from cilint.dryrun.providers.github.workflow import (
    declared_inputs,
    home_of,
    load_model,
    load_workflow,
    triggers,
)
from cilint.dryrun.sampling import Samplers, row_of
from cilint.model.guard import ALWAYS, UNTOLD, Cell, Choice, Guard, alternatives, join_cells
from cilint.model.trace import Leg, Trace
from cilint.model.value import Value
from cilint.source.repository import Repository
from cilint.source.text import InvalidFile
from cilint.syntax import yaml

T = TypeVar("T")

DEEPEST_WORKFLOWS = 10  # GitHub's own limit
MOST_LEGS = 4096  # of one workflow, with those that it calls


class _Call(NamedTuple):
    """One run of a workflow: started by a trigger, or by a job of another."""

    workflow: yaml.Mapping
    inputs: Object
    path: str  # of the workflow that the trigger started
    names: tuple[yaml.Scalar, ...] = ()  # of the jobs that called it
    row: tuple[tuple[str, Value], ...] = ()
    guard: Guard = ALWAYS
    caller: _Call | None = None

    @property
    def dispatched(self) -> Object:
        return self.caller.dispatched if self.caller else self.inputs


class Scheduler:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.shortfalls = repository.shortfalls
        self.outcome = Outcome([], [])
        self.called: set[str] = set()
        self.legs_left = MOST_LEGS

    def run(self, paths: Sequence[str]) -> Outcome:
        workflows = {path: found for path in paths if (found := self._load(path))}
        # One that only others can start runs on its own if none of these does.
        for path in sorted(
            workflows, key=lambda path: triggers(workflows[path]) == ["workflow_call"]
        ):
            workflow = workflows[path]
            if path not in self.called or triggers(workflow) != ["workflow_call"]:
                self.legs_left = MOST_LEGS
                with self.shortfalls.contained(workflow.span.before):
                    self._run_workflow(_Call(workflow, self._own_inputs(workflow), path))
        return self.outcome

    def _load(self, path: str) -> yaml.Mapping | None:
        try:
            return load_workflow(self.repository, path)
        except InvalidFile as error:
            self.outcome.invalid.append(error)
            return None

    def _each_way(
        self,
        scope: Object,
        guard: Guard,
        work_out: Callable[[Evaluator], T],
        compared: list[Compared] | None = None,
    ) -> list[tuple[Guard, T]]:
        """What an expression comes to, for each way that its unknowns may go."""
        flow = Flow()
        flow.state.guard = guard
        found = []
        record = None if compared is None else lambda *test: compared.append(test)
        evaluator = Evaluator(_bound(scope, flow), flow, self.repository, record)

        def attempt() -> None:
            result = work_out(evaluator)
            found.append((flow.state.guard, result))

        flow.attempt(attempt)
        return found

    def _own_inputs(self, workflow: yaml.Mapping) -> Object:
        """Inputs take their defaults. An empty one is unknown, unless some trigger leaves it so."""
        on = workflow.mapping("on")
        trigger = "workflow_dispatch" if "workflow_dispatch" in on else "workflow_call"
        unattended = bool(set(triggers(workflow)) - {"workflow_dispatch", "workflow_call"})
        inputs = Object()
        for name, declaration in declared_inputs(on.mapping(trigger)).items():
            data = self._default(declaration)
            required = declaration.scalar("required")
            is_optional = trigger == "workflow_dispatch" and not (
                required and required.text == "true"
            )
            if not text_of(data).text and not (
                is_optional and (unattended or "default" in declaration)
            ):
                data = unknown(f"inputs.{name}", expected=True)
            elif trigger == "workflow_call" and isinstance(data, Value):
                data = data.via(data.span, assumed=True)
            inputs[name] = data
        return inputs

    def _default(self, declaration: yaml.Mapping) -> Data:
        scope = _scope(Object(), Object(), {})
        ways = self._each_way(scope, ALWAYS, lambda one: one.node(declaration.get("default")))
        return _as_declared(ways[0][1], declaration)

    def _run_workflow(self, call: _Call) -> dict[str, Outputs]:
        jobs = call.workflow.mapping("jobs")
        done: dict[str, Outputs] = {}
        waiting = {name.text: name for name, _ in jobs.pairs}
        needs = {name: _needs(jobs.mapping(name)) for name in waiting}
        while waiting:
            ready = (name for name in waiting if waiting.keys().isdisjoint(needs[name]))
            name = waiting.pop(next(ready, next(iter(waiting))))  # in a cycle, the first
            with self.shortfalls.contained(name.span):
                done[name.text.lower()] = self._run_job(call, name, jobs.mapping(name.text), done)
        return done

    def _run_job(
        self, call: _Call, name: yaml.Scalar, node: yaml.Mapping, done: Mapping[str, Outputs]
    ) -> Outputs:
        if self.legs_left < 0:
            return {}
        scope = _scope(call.inputs, call.dispatched, done)
        if not self._may_run(scope, call, node):
            # Whoever dispatches it may give other inputs than the defaults.
            any_inputs = Object((), contexts.some_day("inputs"))
            scope = _scope(any_inputs, any_inputs, done)
            if call.caller or not self._may_run(scope, call, node):
                return {}
        strategy = node.get("strategy")
        table = strategy.get("matrix") if isinstance(strategy, yaml.Mapping) else strategy
        results: list[tuple[Guard, Outputs]] = []
        ways = self._each_way(scope, call.guard, lambda one: one.node(table))
        for guard, data in _distinct(ways):
            first = len(self.outcome.traces)
            rows = matrix.rows(data, partial(self.shortfalls.past_limit, span=name.span))
            for index, row in enumerate(rows):
                position = contexts.strategy_context(index, len(rows), data)
                row_scope = contexts.extended(scope, matrix=row, strategy=position)
                with self.shortfalls.contained(name.span):
                    results += self._run_row(call, name, node, row_scope, guard)
            compared = [(a, "exclude", b, met) for a, b, met in matrix.exclusions(data)]
            self._each_way(scope, guard, lambda one: one.condition(node.get("if")), compared)
            note_comparisons(self.outcome.traces[first:], compared)
        return _merged(results, call.guard)

    def _may_run(self, scope: Object, call: _Call, node: yaml.Mapping) -> bool:
        ways = self._each_way(scope, call.guard, lambda one: one.condition(node.get("if")))
        return any(truth is not False for _, truth in ways)

    def _run_row(
        self,
        call: _Call,
        name: yaml.Scalar,
        node: yaml.Mapping,
        scope: Object,
        guard: Guard,
    ) -> list[tuple[Guard, Outputs]]:
        self.legs_left -= 1
        if self.legs_left == -1:
            message = f"the workflow goes past the limit of {MOST_LEGS} legs"
            self.shortfalls.past_limit(message, name.span)
        if self.legs_left < 0:
            return []
        row = (*call.row, *matrix.flattened(scope["matrix"]))
        names = (*call.names, name)
        title = " / ".join(one.text for one in names)
        callers = tuple(one.span for one in call.names)
        leg = Leg("github", call.path, title, name.span, dict(row), callers=callers)
        uses = node.scalar("uses")
        if uses and len(names) > DEEPEST_WORKFLOWS:
            message = f"workflows go past the depth limit of {DEEPEST_WORKFLOWS}"
            self.shortfalls.past_limit(message, uses.span)
        elif uses:
            callee = None if call.names.count(name) > 1 else self._callee(uses)
            if callee:
                inner = partial(_Call, callee, path=call.path, names=names, row=row, caller=call)
                ways = self._each_way(scope, guard, partial(self._passed_inputs, node, callee))
                return [(way, self._run_callee(inner(given, guard=way))) for way, given in ways]
        results: list[tuple[Guard, Outputs]] = []
        sampler = self.repository.derive(Samplers, Samplers).of(leg)
        inputs = {key: text_of(data) for key, data in call.inputs.items()}
        for way, job in self._each_way(
            scope, guard, partial(Job.planned, leg, node, call.workflow)
        ):
            # Each way that the earlier jobs may go is taken some day.
            way = frozenset(condition._replace(expected=True) for condition in way)
            options = chain.from_iterable(job.options.options.values())
            values = row_of(job.leg, (*job.labels, *filter(None, [job.image]), *options), inputs)
            if not uses and (like := sampler.stand_in(values, has_outputs="outputs" in node)):
                self.outcome.traces.append(Trace(job.leg, like.machine, [], like=like))
                declared = (key.text.lower() for key, _ in node.mapping("outputs").pairs)
                results.append((way, dict.fromkeys(declared, UNTOLD)))
                continue
            job = job._replace(caller=call.caller and call.caller.workflow)
            trace, outputs = run_leg(
                self.repository, job, partial(_bound, scope), way, self.outcome.invalid
            )
            self.outcome.traces.append(trace)
            sampler.ran(values, trace)
            results.append((way, outputs))
        return results

    def _callee(self, uses: yaml.Scalar) -> yaml.Mapping | None:
        if not uses.text.startswith("./"):
            return load_model(self.repository, uses)
        path = posixpath.join(home_of(uses.span.path), uses.text[2:])
        self.called.add(path)
        return self._load(path) if self.repository.is_file(path) else None

    def _passed_inputs(
        self, job: yaml.Mapping, callee: yaml.Mapping, evaluator: Evaluator
    ) -> Object:
        given = evaluator.node(job.mapping("with"))
        assert isinstance(given, Object)
        inputs = Object()
        for name, declaration in declared_inputs(
            callee.mapping("on").mapping("workflow_call")
        ).items():
            data = given.look_up(name)
            inputs[name] = (
                self._default(declaration) if data is None else _as_declared(data, declaration)
            )
        return inputs

    def _run_callee(self, call: _Call) -> Outputs:
        scope = _scope(call.inputs, call.dispatched, self._run_workflow(call))
        declared = call.workflow.mapping("on").mapping("workflow_call").mapping("outputs")
        outputs = {}
        for name, _ in declared.pairs:
            value = declared.mapping(name.text).get("value")
            ways = self._each_way(scope, call.guard, partial(Evaluator.text, node=value))
            cell = join_cells([(guard - call.guard, text) for guard, text in ways])
            outputs[name.text.lower()] = cell or UNTOLD
        return outputs


class _Results(Object):
    """Stands for the `needs` context until there is a flow to pick alternatives in."""

    def __init__(self, done: Mapping[str, Outputs]) -> None:
        super().__init__()
        self.done = dict(done)


def _scope(inputs: Object, dispatched: Object, done: Mapping[str, Outputs]) -> Object:
    return contexts.extended(contexts.outer_contexts(inputs, dispatched), needs=_Results(done))


def _bound(scope: Object, flow: Flow) -> Object:
    results = scope["needs"]
    assert isinstance(results, _Results)

    def job(name: str) -> Data:
        def output(key: str) -> Data:
            found = flow.pick(_given(results.done.get(name.lower(), {}).get(key.lower())))
            is_told = isinstance(found, Value) and found.text
            return (
                found
                if is_told and isinstance(found, Value)
                else contexts.some_day(f"needs.{name}.outputs")(key)
            )

        return Object([("outputs", Object((), output))], contexts.some_day(f"needs.{name}"))

    return contexts.extended(scope, needs=Object((), job), jobs=Object((), job))


def _distinct(ways: Sequence[tuple[Guard, Data]]) -> Iterable[tuple[Guard, Data]]:
    first: dict[str, tuple[Guard, Data]] = {}
    for guard, data in ways:
        first.setdefault(to_json(data).text, (guard, data))
    return first.values()


def _given(output: Cell[Value] | None) -> Cell[Value] | None:
    """Where an output was left empty, the jobs that need it do not get to run."""
    options = [option for option in alternatives(output, ALWAYS) if option[1] and option[1].text]
    return Choice(tuple(options)) if isinstance(output, Choice) else output


def _needs(job: yaml.Mapping) -> set[str]:
    return {node.text for node in job.sequence("needs") if isinstance(node, yaml.Scalar)}


def _as_declared(data: Data, declaration: yaml.Mapping) -> Data:
    kind = declaration.scalar("type")
    if kind and kind.text in ("boolean", "number"):
        is_null = isinstance(data, Plain) and data.data is None
        return (FALSE if kind.text == "boolean" else Plain(0.0)) if is_null else data
    return text_of(data)


def _merged(results: Sequence[tuple[Guard, Outputs]], outer: Guard) -> Outputs:
    """Of several legs, the last to finish sets an output, so it is known only if they agree."""
    merged: dict[str, Cell[Value]] = {}
    for name in dict.fromkeys(name for _, outputs in results for name in outputs):
        ways: dict[Guard, Cell[Value] | None] = {}
        for guard, outputs in results:
            cell, other = outputs.get(name), ways.setdefault(guard - outer, outputs.get(name))
            agree = isinstance(cell, Value) and isinstance(other, Value) and cell.text == other.text
            if cell is not other and not agree:
                ways[guard - outer] = UNTOLD
        merged[name] = join_cells(list(ways.items())) or UNTOLD
    return merged

"""One leg of one job, and all that happens on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol, TypeVar

from cilint.model.events.base import Event
from cilint.model.machine import NOTHING, Backend, Machine
from cilint.model.value import Value
from cilint.source.text import InvalidFile, Span

E = TypeVar("E", bound=Event)


class Sampling(Enum):
    """Which legs of a long job are counted, but not run."""

    NONE = auto()
    TWINS = auto()  # those that differ from one that ran only in what seldom bears on a GPU
    COVERING = auto()  # also those whose values have all been run, in other combinations


class Leg(NamedTuple):
    system: str  # github, gitlab, buildkite; or lone, for a file that no pipeline reaches
    path: str  # of the pipeline that starts it, or the lone file
    job: str  # "caller / callee" through a reusable workflow
    span: Span  # of the name of the job that holds the steps
    matrix: Mapping[str, Value] = NOTHING  # nested keys are dotted; callers' rows are included
    timeout: Value | None = None
    tolerated: Value | None = None  # continue-on-error, unless that is false
    callers: tuple[Span, ...] = ()  # the names of the jobs that call its workflow

    @property
    def title(self) -> str:
        if self.system == "lone":
            return self.path
        return f"{self.path.removeprefix('.github/workflows/')}: {self.job}"

    @property
    def name(self) -> str:
        row = ", ".join(f"{key}={value}" for key, value in self.matrix.items())
        return f"{self.title} ({row})" if row else self.title


class Trace:
    def __init__(
        self, leg: Leg, machine: Machine, events: Sequence[Event], like: Trace | None = None
    ) -> None:
        self.leg = leg
        self.machine = machine  # where its steps run
        self._events = events
        self.like = like  # the leg that was run in its place, if it was not run itself
        self.commands = 0
        self.backends: Mapping[Backend, Span | None] = {}  # its GPU backends, and what says so
        self.cpu_choice: Span | None = None  # an explicit choice of the CPU, with no GPU beside it
        self.is_gpu = False  # it builds, installs for or runs on a GPU backend, named or not
        self.followed = False  # to a build or a test
        self.files: frozenset[str] = frozenset()  # of the repository, that it reaches
        self._by_kind: dict[type, list[Event]] = {}

    @property
    def events(self) -> Sequence[Event]:
        return self._events

    @events.setter
    def events(self, events: Sequence[Event]) -> None:
        self._events, self._by_kind = events, {}

    @property
    def backend(self) -> Backend | None:
        """The one GPU backend, if there is exactly one."""
        return next(iter(self.backends)) if len(self.backends) == 1 else None

    def all(self, kind: type[E]) -> Sequence[E]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [event for event in self.events if isinstance(event, kind)]
        return self._by_kind[kind]  # type: ignore[return-value]

    def before(self, moment: Event, kind: type[E]) -> list[E]:
        earlier = self.events[: self.events.index(moment)]
        return [event for event in earlier if isinstance(event, kind)]

    def after(self, moment: Event, kind: type[E]) -> list[E]:
        later = self.events[self.events.index(moment) + 1 :]
        return [event for event in later if isinstance(event, kind)]


class Mentions(Protocol):
    def __call__(self, name: str, within: frozenset[str] | None = None) -> Sequence[Span]:
        """Where a name stands, as a word, in these files. By default it reads every source file."""


class Survey(NamedTuple):
    """Every leg of the repository, for the rules that compare legs."""

    traces: Sequence[Trace]
    invalid: Sequence[InvalidFile]
    mentions: Mentions

    @property
    def gpu_traces(self) -> list[Trace]:
        return [trace for trace in self.traces if trace.is_gpu]

"""The containers that a leg starts, what runs in each, and how to give one more options."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cilint.facts import devices, workflows
from cilint.model.events.containers import ContainerStarted
from cilint.model.events.runs import Run
from cilint.model.files import Content
from cilint.model.finding import Fix, Place
from cilint.model.machine import Container
from cilint.model.trace import Trace
from cilint.rules.containers._option_edits import (
    as_compose_keys,
    as_plugin_keys,
    job_edits,
    plugin_edits,
)
from cilint.source.text import Edit

_KUBERNETES = re.compile(r"(?i)k8s|kube|(?<![a-z])(arc[-_.]runner|[aeg]k[se](?![a-z]))")


class Started(NamedTuple):
    event: ContainerStarted
    runs: list[Run]  # those with the fewest conditions first

    @property
    def container(self) -> Container:
        return self.event.container

    @property
    def place(self) -> Place:
        """Where its options are written."""
        return self.event.service or self.event

    @property
    def is_command(self) -> bool:
        """Whether a shell expands its options."""
        return self.container.kind == "run" and not self.event.service

    def texts(self, *names: str) -> list[str]:
        return [value.text for name in names for value in self.container.options.get(name, ())]

    def has(self, switch: str) -> bool:
        return any(text != "false" for text in self.texts(switch))

    def may_mount(self, folder: str) -> bool:
        """Whether a mount puts something at this folder or above it, or is unknown."""
        above = f"(?:{re.escape(folder)}|/dev)/?(?:$|[:,])"
        mounts = self.texts("volume", "mount", "tmpfs")
        is_open = "volumes-from" in self.container.options
        return is_open or any(re.search(f"(?:^|[:=])(?:{above})|^[^ -~]$", text) for text in mounts)

    def suggest(self, options: str) -> str:
        if self.event.service:
            return f"give the service {as_compose_keys(options)}"
        if self.container.kind == "plugin":
            return f"give the plugin {as_plugin_keys(options)}"
        place = "the container's options" if self.container.kind == "job" else "the command"
        return f"add {options} to {place}"

    def fix(self, options: str) -> Fix | None:
        if self.container.kind == "run":
            verb = self.event.verb and self.event.verb.literal_span
            edits = [Edit(verb.after, f" {options}")] if verb else []
        elif self.container.kind == "job":
            edits = job_edits(self.container, options)
        else:
            edits = plugin_edits(self.container, options)
        return Fix(tuple(edits), safe=False) if edits else None


def _has_own_defaults(event: ContainerStarted) -> bool:
    """Whether the job may have told the daemon to give every container a runtime or a limit."""
    daemon = devices.docker_daemon()
    file = event.scene.files.get(daemon.settings)
    if isinstance(file, Content) and file.value.known:
        return daemon.defaults in file.value.text
    return file is not None


def started(trace: Trace) -> Iterator[Started]:
    """Those whose options are all in the files, on a host that is taken to be plain Docker."""
    machine = trace.machine
    if machine.runner.passes_devices or any(_KUBERNETES.search(one.text) for one in machine.labels):
        return
    for event in trace.all(ContainerStarted):
        container = event.container
        is_ours = container.kind in ("run", "plugin") or (
            container.kind == "job" and trace.leg.system == "github"
        )
        is_modelled = container.kind == "job" and workflows.model_of(event.span.text)
        if is_ours and container.options_known and not (is_modelled or _has_own_defaults(event)):
            runs = [
                run
                for run in trace.all(Run)
                if run.machine.container and run.machine.container.options is container.options
            ]
            yield Started(event, sorted(runs, key=lambda run: len(run.guard)))

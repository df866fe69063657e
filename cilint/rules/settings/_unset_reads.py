"""Variables that a script expands where they are not set."""

from __future__ import annotations

import re

from cilint.facts.local import flag_table
from cilint.facts.spelling import closest
from cilint.model.events.base import Event, Work
from cilint.model.events.builds import Build
from cilint.model.events.containers import ContainerStarted, ImagePulled
from cilint.model.events.packages import Download, PackageInstall, SystemInstall
from cilint.model.events.runs import Run, RunKind
from cilint.model.events.settings import SettingMade, UnsetRead, Use
from cilint.model.finding import Fix, Report, Severity
from cilint.model.guard import alternatives, is_certain
from cilint.model.scene import Opens
from cilint.model.setting import Lost, Scope, Setting
from cilint.model.trace import Trace
from cilint.model.wording import wording
from cilint.readings import losses
from cilint.readings.readers import environment_flags, overwrites
from cilint.rules import Reports
from cilint.rules.settings._loss_reports import report_loss
from cilint.source.text import Edit, Span

_NAMED = r"""(\w+)(?::[A-Z]+)?=[\\"']*\$?\{?\Z"""
_DEFINE = re.compile(f"-D ?{_NAMED}")
_ASSIGNED = re.compile(rf"(?:-D ?|\b){_NAMED}")
_OF_AN_IMAGE = re.compile(r"VER|RELEASE|BRANCH|COMMIT|HOME|PATH|DIR|ROOT")


def read_while_unset(trace: Trace) -> Reports:
    for read in trace.all(UnsetRead):
        if read.use is Use.OPTIONAL:
            continue
        deferred = (
            one for one in losses.not_yet_in_force(trace, read) if one.setting.name == read.name
        )
        lost = read.lost or next(deferred, None)
        if lost is None:
            for report in _misnamed(read):
                yield report
                yield from _empty_targets(trace, read, report)
        elif _is_missed(trace, read, lost):
            if not (severity := _severity(trace, read)):
                continue
            report = _empty(severity, read, lost)
            yield report
            # What the empty value does to that command is no finding of its own.
            holders = (work for work in trace.all(Work) if work.span.holds(read.span))
            yield from (report._replace(event=work) for work in holders)


def _is_missed(trace: Trace, read: UnsetRead, lost: Lost) -> bool:
    setting = lost.setting
    if not setting.text or read.use is Use.SHOWN or not losses.parent_is_known(trace, read):
        return False
    if losses.is_saved(lost) or _is_an_option(trace, read, lost):
        return False
    if not read.certain and _may_be_preset(read, lost):
        return False
    if not losses.served_a_command(trace, setting):
        return True
    # A script that several steps share may take the variable as an option.
    is_same_file = setting.span is not None and setting.span.file is read.span.file
    is_direct = is_same_file and setting.scope not in (Scope.COMMAND, Scope.STEP)
    return read.use is not Use.EXTENDED and (is_direct or lost.boundary not in losses.ENDINGS)


def _is_an_option(trace: Trace, read: UnsetRead, lost: Lost) -> bool:
    """A script of its own tests it for being empty, and so is written to do without."""
    is_apart = lost.setting.span is None or lost.setting.span.file is not read.span.file
    return is_apart and any(
        one.name == read.name and one.use is Use.OPTIONAL and one.span.file is read.span.file
        for one in trace.before(read, UnsetRead)
    )


def _may_be_preset(read: UnsetRead, lost: Lost) -> bool:
    container = read.machine.container
    if container and container.image.family and lost.boundary in losses.NEEDS_ARG:
        # A vendor's image sets its releases, folders and flags, not a Dockerfile's own names.
        return bool(environment_flags(read.name) or _OF_AN_IMAGE.search(read.name))
    return bool(container or read.scene.gap(Opens.VARIABLES))


def _severity(trace: Trace, read: UnsetRead) -> Severity | None:
    """An error only where the empty value goes into a command that is known to act on it."""
    is_harmful = any(_acts_on_it(one) for one in trace.events if one.span.holds(read.span))
    if define := _DEFINE.search(wording(read.span.file).before_on_line(read.span)):
        builds = [build for build in trace.after(read, Build) if define[1] in build.defines]
        if not builds:
            return Severity.NOTE
        if all(overwrites(build, define[1]) for build in builds):
            return None
        is_harmful = True
    # One entry of a search path that leads nowhere stops nothing by itself.
    is_sure = is_harmful and read.certain and read.use is not Use.SEARCH_PATH
    return Severity.ERROR if is_sure else Severity.WARNING


def _acts_on_it(event: Event) -> bool:
    if isinstance(event, SettingMade):
        return bool(environment_flags(event.setting.name))
    if isinstance(event, Run):
        return event.kind is RunKind.LAUNCH
    fetches = PackageInstall | SystemInstall | Download | ContainerStarted | ImagePulled
    return isinstance(event, Work | fetches)


def _empty(severity: Severity, read: UnsetRead, lost: Lost) -> Report:
    unless = "" if read.certain else "unless the machine sets it, "
    consequence = f"{unless}${read.name} will be empty there, or stop a shell with -u"
    return report_loss(severity, lost, read, "the command that reads it", consequence)


def _empty_targets(trace: Trace, read: UnsetRead, report: Report) -> Reports:
    """The report again for each build that it leaves without targets: no finding of their own."""
    assigned = _ASSIGNED.search(wording(read.span.file).before_on_line(read.span))
    if not assigned or not any(flag.arch_list for flag in flag_table().find(assigned[1])):
        return
    for build in trace.after(read, Build):
        given = build.defines.get(assigned[1]) or build.scene.setting(assigned[1])
        if not given or not given.span or given.text or overwrites(build, given.name):
            continue
        if (given.span.path, given.span.line) == (read.span.path, read.span.line):
            detects = given.scope is not Scope.DEFINE and not build.machine.lacks_gpu
            is_sure = read.certain and build.gpu and not detects and is_certain(build.guard)
            yield report._replace(
                event=build,
                severity=Severity.ERROR if is_sure else report.severity,
                consequence=f"{given.name} will be empty" if is_sure else report.consequence,
            )


def _is_idle_twin(read: UnsetRead, setting: Setting) -> bool:
    """Its name but for a last S, where no tool knows either and nothing expands that one."""
    names = (read.name, setting.name)
    if names[0].removesuffix("S") != names[1].removesuffix("S") or not setting.span:
        return False
    files = {span.file for span in (setting.span, read.span, *read.site.callers)}
    use = re.compile(rf"(\$\{{?|env[.:]){setting.name}\b")
    is_used = any(use.search(wording(file).text) for file in files)
    return not is_used and not any(map(environment_flags, names))


def _misnamed(read: UnsetRead) -> Reports:
    name, file = read.name, read.span.file
    made = {
        key: item
        for key, cell in read.scene.variables.items()
        for _, item in alternatives(cell, read.scene.guard)
        if isinstance(item, Setting) and item.scope is not Scope.MACHINE
    }
    twin = next((key for key in made if key.lower() == name.lower() and key != name), None)
    idle = next((key for key in made if _is_idle_twin(read, made[key])), None)
    meant = twin or idle or (closest(name, made) if read.certain else None)
    if meant is None or not (read.certain or name.islower() or idle):
        return
    if re.search(rf"(?<![\w${{])(?<![{{ ]env\.){re.escape(name)}\b", wording(file).text):
        return  # it is set somewhere, if not on this leg
    start = read.span.start + read.span.text.find(name)
    span = Span(file, start, start + len(name))
    is_readable = meant.isidentifier()  # a shell takes ${a-b} for $a with a default
    is_in_a_glob = file.text.startswith("*", read.span.end)  # which then only matches more
    yield Report(
        Severity.NOTE if is_in_a_glob else Severity.WARNING,
        f"{name} is read but never set, while {meant} is",
        at=read,
        event=read,
        related=[(made[meant].span, f"{meant} is set here")],
        consequence=f"unless something outside sets it, ${name} will be empty",
        suggestion=f"read {meant}"
        if is_readable
        else f"rename {meant} to {name} wherever it is set",
        subject=name,
        on_any_leg=True,
        fix=Fix((Edit(span, meant),), safe=False) if span.text == name and is_readable else None,
    )

"""One environment of tox: what it installs and runs, and which variables reach that."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from cilint.dryrun import software
from cilint.dryrun.arguments import Arguments
from cilint.dryrun.failure import Cover
from cilint.dryrun.filesystem import GLOB
from cilint.dryrun.host import INSTALLS, Host
from cilint.dryrun.python_packages import environments
from cilint.dryrun.python_packages.tox_settings import Settings, Unreadable, with_spaces, words_of
from cilint.dryrun.shell.patterns import matches
from cilint.dryrun.shell.script import Script
from cilint.facts import installers
from cilint.model.guard import Choice
from cilint.model.machine import Package
from cilint.model.scene import SYSTEM_PYTHON, Opening, Opens
from cilint.model.setting import Scope, Setting, Variable
from cilint.model.value import SPACE, Value
from cilint.source.text import Span

_ENVIRONMENT_WORK = 200
_UNKNOWN: Choice[Variable | Opening] = Choice(())  # neither set nor unset
_DECIDE_WHAT_RUNS = {"base", "platform", "disallowpassenv"}
# Any other key, a plugin's included, may change what is installed.
_UNDERSTOOD = {
    *("allowlistexternals", "basepython", "changedir", "commands", "commandspost", "commandspre"),
    *("depends", "deps", "description", "download", "extras", "ignoreerrors", "ignoreoutcome"),
    *("installcommand", "labels", "package", "parallelshowoutput", "passenv", "recreate"),
    *("setenv", "sitepackages", "skipinstall", "systemsitepackages", "usedevelop"),
    *("wheelbuildenv", "whitelistexternals"),
}


def _place_of(line: Value) -> Span | None:
    """Around its substitutions, not where they lead."""
    return Script(line).span(0, len(line.text))


class Environment:
    """Making one reads all its settings, and may raise Unreadable."""

    def __init__(
        self,
        host: Host,
        settings: Settings,
        given: Arguments,
        python: Package | None,
        *,
        has_plugins: bool,
        builds_package: bool,
    ) -> None:
        if settings.keys & _DECIDE_WHAT_RUNS:
            raise Unreadable
        self._host = host
        self._header = settings.header
        self._folder = settings.folder
        self._python = None if "basepython" in settings.keys else python
        self._sees_machine = settings.is_on("sitepackages") or settings.is_on("systemsitepackages")
        self._variables = settings.variables()
        self._variables_known = settings.variables_known
        self._passed = [one.text for one in settings.text("passenv").findall(r"[^\s,]+")]
        self._installs_known = not has_plugins and settings.keys <= _UNDERSTOOD
        self._installer = words_of(SPACE.join(settings.lines("installcommand")))
        self._deps = settings.lines("deps")
        self._extras = ",".join(re.findall(r"[^\s,]+", settings.text("extras").text))
        package = settings.text("package").text or "sdist"
        self._package = (
            "editable" if settings.is_on("usedevelop") or "develop" in given else package
        )
        is_skipped = settings.is_on("skipinstall") or "skip-pkg-install" in given
        if is_skipped or package == "skip" or (not builds_package and self._package == package):
            self._package = ""
        elif not builds_package:
            self._package = "external"  # tox's releases differ on whether it is installed
        self._directory = settings.text("changedir").text or "."
        self._is_advisory = settings.is_on("ignoreoutcome")
        self._before, self._commands, self._after = (
            [] if "notest" in given else settings.lines(key)
            for key in ("commandspre", "commands", "commandspost")
        )

    def run(self) -> None:
        host = self._host
        host.state.status = 0
        host.charge(_ENVIRONMENT_WORK)
        self._create()
        with host.child_process(), host.using(python=None):
            self._set_variables()
            software.activate_environment(host, self._folder)
            self._install()
            if not self._has_failed():
                host.files.enter(self._directory)
                self._run_lines([*self._before, *self._commands])
                status, host.state.status = host.state.status, 0
                self._run_lines(self._after)
                host.state.status = status or host.state.status

    def _has_failed(self) -> bool:
        return isinstance(self._host.state.status, int) and self._host.state.status != 0

    def _create(self) -> None:
        host, scene = self._host, self._host.scene()
        environments.create(host, self._folder, self._python)
        if self._sees_machine:
            # It sees the packages of its interpreter, not those of an environment that holds tox.
            is_same = self._python == environments.interpreter_of(scene)
            is_plain = is_same and scene.python_environment == SYSTEM_PYTHON
            for package in scene.packages() if is_plain else ():
                software.add_package(host, package, self._folder)
            environments.leave_open(host, "it sees the machine's packages", self._folder)

    def _withhold(self, passed: Sequence[str]) -> None:
        """tox's releases and plugins differ on what they pass, so the rest is only unknown."""
        names = {one.upper() for one in (*passed, *installers.passed_by_tox())}
        globs = [*filter(GLOB.search, names)]
        state = self._host.state
        self._host.charge(len(names) + len(state.variables) * len(globs) // 4)
        state.variables = {
            name: cell
            if name.startswith("?")
            or name.upper() in names
            or any(matches(one, name.upper()) for one in globs)
            else _UNKNOWN
            for name, cell in state.variables.items()
        }

    def _set_variables(self) -> None:
        host = self._host
        self._withhold(self._passed if self._variables_known else ())
        if not self._variables_known:
            host.open("tox's setenv is not all known", Opens.VARIABLES)
        for name, value in self._variables:
            host.spend()
            if value is None:
                host.environment.put(name.text, _UNKNOWN)
            else:
                host.environment.set(Setting(name.text, value, name.span, Scope.COMMAND))

    def _install(self) -> None:
        host = self._host
        # uv's variables are a sign of the plugin that installs with it.
        has_uv = any(name.startswith("UV_") for name in host.state.variables)
        if has_uv or not self._installs_known:
            host.gap("what tox installs is not followed", Opens.PACKAGES)
            return
        if self._deps:
            words = (
                words_of(one) if one.text[0] == "-" else [with_spaces(one)] for one in self._deps
            )
            self._pip([word for line in words for word in line], SPACE.join(self._deps))
        is_project = any(map(host.files.entry, ("setup.py", "pyproject.toml")))
        if self._package and is_project and not self._has_failed():
            self._install_project()

    def _install_project(self) -> None:
        host = self._host
        if self._package not in ("sdist", "wheel", "editable"):
            host.gap("how tox installs the project is not followed", Opens.PACKAGES)
            return
        with host.child_process():
            if self._package != "sdist":
                self._withhold(["VIRTUAL_ENV"])
                host.open("tox builds the project in another environment", Opens.VARIABLES)
            project = Value.of(f".[{self._extras}]" if self._extras else ".", self._header.span)
            # It is no plain pip command, so advice on pip's options would not apply.
            self._pip([project, Value.unknown("(tox's options)")], self._header)

    def _pip(self, packages: list[Value], at: Value) -> None:
        host = self._host
        command = self._installer or Value.of("pip install {packages}").words()
        host.charge(len(command) * len(packages))
        words = [
            one for word in command for one in (packages if word.text == "{packages}" else [word])
        ]
        with host.using(span=_place_of(at) or host.span):
            host.shell.run(words)

    def _run_lines(self, lines: Sequence[Value]) -> None:
        host = self._host
        for line in lines:
            if self._has_failed():
                return
            is_ignored = line.text[0] in "-!"
            run = partial(self._run_line, line[is_ignored:])
            with host.using(span=_place_of(line) or host.span):
                if is_ignored or self._is_advisory:
                    host.watch.covered(Cover.IGNORED, host.span, run)
                    host.state.status = 0
                else:
                    run()

    def _run_line(self, line: Value) -> None:
        host = self._host
        host.spend()
        if re.search(r"\\[\s\"'\\]", line.text):
            host.gap("a command of tox's with escapes is not followed", *INSTALLS)
        else:
            words = words_of(line)
            host.charge(len(words))
            host.shell.run(words)

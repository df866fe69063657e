"""A call of tox: which configuration it reads, and which environments it runs."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import partial

from cilint.dryrun.arguments import Arguments, Syntax
from cilint.dryrun.budget import work_of
from cilint.dryrun.host import Call, Host
from cilint.dryrun.projects.toml_file import table_at
from cilint.dryrun.python_packages import environments
from cilint.dryrun.python_packages.configuration import toml_at
from cilint.dryrun.python_packages.tox_environment import Environment
from cilint.dryrun.python_packages.tox_settings import (
    Section,
    Settings,
    Unreadable,
    expand_names,
    read_sections,
)
from cilint.dryrun.state import Status
from cilint.model.machine import Package, System
from cilint.model.value import NEWLINE, Value, is_known
from cilint.syntax.shell.parser import LONGEST_SCRIPT

MOST_ENVIRONMENTS = 16  # that one call runs

_OPTIONS = (
    "-e= --conf|-c= --notest|-n --skip-pkg-install --develop --verbose|-v --quiet|-q --recreate|-r "
    "--parallel|-p --parallel-live|-o --parallel-no-spinner --skip-missing-interpreters|-s "
    "--colored= --result-json= --hashseed="
)
_SYNTAX = Syntax(_OPTIONS)
_UNDERSTOOD = {re.split(r"[|=]", entry)[0].lstrip("-") for entry in _OPTIONS.split()}
_PLAIN_OPERAND = re.compile(r"run|r|run-parallel|p|auto|all|true|false|[0-9]+")
_CHOOSING_VARIABLES = ("TOX_OVERRIDE", "TOX_SKIP_ENV", "TOX_CONFIG_FILE", "TOX_ENV")
_CHOOSING_SECTIONS = {"gh-actions", "gh", "travis"}  # of plugins that pick from the list
_PLUGIN = re.compile(r"(?<![\w.-])tox[-_](?!gh|env)[a-z]")  # but for those that pick environments
_PYTHON_FACTOR = re.compile(r"(?:py|pypy|cpython)[0-9.]+t?|pypy|[23]\.[0-9]+t?")


def run_environments(host: Host, call: Call) -> Status:
    """Runs nothing if the call or its configuration is not understood."""
    texts = [word.text for word in call.args]
    end = texts.index("--") if "--" in texts else len(texts)
    given = _SYNTAX.parse(call.args[:end])
    if not _is_understood(host, given) or host.too_deep():
        return 0
    status: Status = 0
    with host.child_process(), host.using(callers=(*host.callers, host.span), stdout=None):
        try:
            planned = _plan(host, given, call.args[end + 1 :])
        except Unreadable:
            return 0
        for environment in planned:
            environment.run()
            status = status or host.state.status
    return status


def _is_understood(host: Host, given: Arguments) -> bool:
    return (
        host.machine.system is not System.WINDOWS
        and given.options.keys() <= _UNDERSTOOD
        and all(_PLAIN_OPERAND.fullmatch(word.text) for word in given.operands)
        and not any(map(host.environment.get, _CHOOSING_VARIABLES))
    )


def _configuration(host: Host, given: Arguments) -> dict[str, Section]:
    """Enters its folder, from which tox's paths start."""
    named = given.last("conf")
    path = host.files.absolute(named.text if named else ".")
    is_file = named is not None and host.files.kind(path) != "folder"
    folder, name = posixpath.split(path) if is_file else (path, "")
    host.files.enter(folder)
    text: object = host.files.read(name or "tox.ini")
    if name == "pyproject.toml" or not (name or host.files.entry("tox.ini")):
        text = table_at(toml_at(host, "pyproject.toml"), "tool", "tox").get("legacy_tox_ini")
    is_other = name.endswith(".cfg") or host.files.entry("toxfile.py")
    if not isinstance(text, Value) or not text.known or is_other:
        raise Unreadable
    if len(text.text) > LONGEST_SCRIPT:
        host.gap(f"tox's settings go past the limit of {LONGEST_SCRIPT // 1024} KiB", limit=True)
        raise Unreadable
    host.charge(work_of(text))
    sections = host.repository.derive((Settings, text.text, text.pieces), partial(_sections, text))
    if not sections:
        raise Unreadable
    return sections


def _sections(text: Value) -> dict[str, Section]:
    """Empty for a broken file, which is then read only once."""
    try:
        return read_sections(text)
    except Unreadable:
        return {}


def _core(sections: Mapping[str, Section], *keys: str) -> str:
    lines = (line for key in keys for line in sections.get("tox", {}).get(key, ()))
    return NEWLINE.join(lines).text.strip()


def _plan(host: Host, given: Arguments, posargs: Sequence[Value]) -> list[Environment]:
    sections, scene = _configuration(host, given), host.scene()
    python = environments.interpreter_of(scene)
    asked = [*given.all("e")] or [*filter(None, [host.environment.get("TOXENV")])]
    names = expand_names(",".join(word.text for word in asked))
    if not names:
        if sections.keys() & _CHOOSING_SECTIONS or scene.may_be_preset("TOXENV", own_switch=True):
            raise Unreadable
        # One for another Python is skipped where that is missing.
        listed = expand_names(_core(sections, "envlist") or "py")
        names = [name for name in listed if _is_for(name, python)]
    if (
        "ALL" in names
        or not all(map(is_known, names))
        or _core(sections, "setupdir", "packageroot")
    ):
        raise Unreadable
    if len(names) > MOST_ENVIRONMENTS:
        host.gap(f"tox goes past the limit of {MOST_ENVIRONMENTS} environments", limit=True)
    # A plugin may come by a way that is not followed, as with `uv tool install --with`.
    installed = " ".join(
        (*(package.name for package in scene.packages()), host.callers[-1].file.text)
    )
    has_plugins = bool(_PLUGIN.search(f"{installed} {_core(sections, 'requires')}"))
    skips_package = _core(sections, "skipsdist", "nopackage").lower() not in ("", "false")
    return [
        Environment(
            host,
            Settings(host, sections, name, posargs),
            given,
            python if _is_for(name, python) else _python_of(name, host),
            has_plugins=has_plugins or bool(_core(sections, "indexserver")),
            builds_package=not skips_package,
        )
        for name in names[:MOST_ENVIRONMENTS]
    ]


def _python_factor(name: str) -> str | None:
    return next(filter(_PYTHON_FACTOR.fullmatch, name.split("-")), None)


def _version_in(factor: str | None) -> tuple[int, int] | None:
    found = re.fullmatch(r"(?:py)?3\.?([0-9]{1,2})", factor or "")
    return (3, int(found[1])) if found else None


def _is_for(name: str, python: Package | None) -> bool:
    """Whether the environment takes the Python that runs tox."""
    factor = _python_factor(name)
    return factor in (None, "py3") or bool(python and python.version == _version_in(factor))


def _python_of(name: str, host: Host) -> Package | None:
    version = _version_in(_python_factor(name))
    return Package("python", version, origin=Value.of(name, host.span)) if version else None

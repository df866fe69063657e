"""A small repository with one warning, and a way to stand in for a rule."""

import sys
from types import SimpleNamespace

from cilint.engine import fixing
from cilint.engine.call import prepare
from cilint.model.events.settings import SettingMade
from cilint.model.finding import Fix, Report, Severity
from cilint.rules import Page, Rule, families
from cilint.source.text import Edit

QUIET = "quiet-source-build"
CLONE = """\
export TRITON_BUILD_WITH_CLANG_LLD=1 MAX_JOBS=4
git clone --branch v3.4.0 https://github.com/triton-lang/triton
"""
INSTALL = "pip install ./triton"
SCRIPT = f"{CLONE}{INSTALL}\n"
MENDED = SCRIPT.replace("install", "install -v")


def add_rule(monkeypatch, name, check):
    page = Page("A rule for tests", "It stands in.", "", ())
    module = SimpleNamespace(check=Rule(name, "testing", page, check, ()))
    monkeypatch.setitem(families(), name, "testing")
    monkeypatch.setitem(sys.modules, f"cilint.rules.testing.{name.replace('-', '_')}", module)


def replacing(old, new, *, safe=True, on=lambda trace: True):
    """A check that reports `old` in the value of any setting, and offers `new` for it."""

    def check(survey):
        for trace in filter(on, survey.traces):
            for made in trace.all(SettingMade):
                for found in made.setting.value.findall(old):
                    span = found.literal_span
                    fix = span and Fix((Edit(span, new),), safe)
                    words = {"consequence": "it stays", "suggestion": "replace it"}
                    yield trace, Report(Severity.WARNING, old, found, made, **words, fix=fix)

    return check


def fix(root, *, unsafe=True, **options):
    return fixing.apply(fixing.plan(prepare(root, **options), (), unsafe=unsafe, writes=True))

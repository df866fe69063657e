"""A linter for the CI configuration of GPU projects."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cilint.engine.checking import check
    from cilint.engine.errors import UsageError
    from cilint.engine.result import Result, Summary
    from cilint.model.finding import Finding, Severity

__version__ = "0.1.0"
__all__ = ["Finding", "Result", "Severity", "Summary", "UsageError", "__version__", "check"]

_HOMES = {"Finding": "model.finding", "Severity": "model.finding", "UsageError": "engine.errors"}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Loaded on first use, so that the command line is ready for Ctrl-C at once."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"cilint.{_HOMES.get(name, 'engine.checking')}"), name)

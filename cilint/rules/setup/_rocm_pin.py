"""AMD's apt repository, used without the pin that puts it before the distribution's."""

from __future__ import annotations

import re

from cilint.facts import distributions
from cilint.facts import vendor_repositories as repositories
from cilint.model.events.base import Gap
from cilint.model.events.packages import FileWritten, SystemInstall
from cilint.model.files import REMOVED, Content
from cilint.model.finding import Fix, Report, Severity
from cilint.model.trace import Trace
from cilint.rules import Reports
from cilint.source.text import Edit, Span


def unpinned(trace: Trace) -> Reports:
    for source in trace.all(FileWritten):
        if "sources.list" not in source.path or not repositories.rocm_apt_release(
            source.content.text
        ):
            continue
        words = re.findall("[a-z]+", source.content.text)
        own = source.machine.distribution
        codename = next((word for word in words if own and distributions.named_in(word) == own), "")
        for install in trace.after(source, SystemInstall):
            names = [
                one for one in install.names if repositories.rocm_needs_pin(codename, one.text)
            ]
            if (
                not names
                or source.path not in install.scene.files
                or _may_be_pinned(trace, install)
            ):
                continue
            pin = repositories.rocm_pin()
            garbled = next(
                (file for file in _pin_files(install) if isinstance(file, Content)), None
            )
            lines = f"Package: *\\nPin: release o={pin.origin}\\nPin-Priority: {pin.priority}\\n"
            yield Report(
                Severity.ERROR if install.machine.runner.hosted else Severity.WARNING,
                "the pin for AMD's apt repository is written as one line"
                if garbled
                else "AMD's apt repository is not pinned above Ubuntu's",
                at=garbled.value if garbled else source.content,
                event=install,
                label="this shell's echo keeps \\n as it is" if garbled else "no pin",
                related=[(names[0], "this needs AMD's own versions"), (source, "AMD's repository")],
                consequence="apt prefers Ubuntu's ROCm packages, and reports unmet dependencies",
                suggestion=f"write the pin with printf '{lines}' > /etc/apt/preferences.d/rocm",
                subject="pin",
                fix=_printf(garbled.value.span) if garbled else None,
            )
            return


def _printf(text: Span | None) -> Fix | None:
    """Where the text follows a plain `echo` and its quote."""
    if text is None:
        return None
    echo = Span(text.file, text.start - len("echo '"), text.start - 2)
    return Fix((Edit(echo, "printf"),), safe=False) if echo.text == "echo" else None


def _pin_files(install: SystemInstall) -> list[object]:
    files = install.scene.files.items()
    return [
        cell for path, cell in files if path.startswith("/etc/apt/pref") and cell is not REMOVED
    ]


def _may_be_pinned(trace: Trace, install: SystemInstall) -> bool:
    if install.machine.contents.toolkits or any(gap.opens for gap in trace.before(install, Gap)):
        return True
    if any("=" in name.text for name in install.names):
        return True  # AMD's own versions may be asked for by number
    earlier = trace.before(install, SystemInstall)
    if any(name.text.endswith(".deb") for one in earlier for name in one.names):
        return True  # amdgpu-install's package brings the pin
    return any(
        not isinstance(file, Content) or not re.fullmatch(r"[ -~]*\\n[ -~]*\n?", file.value.text)
        for file in _pin_files(install)
    )

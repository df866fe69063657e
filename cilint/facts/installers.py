"""What installers of Python packages do by themselves."""

from __future__ import annotations

from cilint.facts import projects
from cilint.facts.release_ranges import release
from cilint.facts.tables import table
from cilint.model.version import Version


def needs_torch(name: str) -> bool:
    return name in table("installers")["dependants"]["names"]


def pins_torch(name: str, *, capped: bool = False) -> bool:
    """Whether it, or an older release if `capped`, needs one exact torch that is not listed."""
    row = table("installers")["dependants"]
    return name in row["pinning"] or (capped and name in row["once_pinning"])


def switch_for_all_extensions(project: str | None) -> str | None:
    """Of a project that compiles only the parts that are asked for."""
    switch: str | None = table("installers")["optional_extensions"]["all_switch"].get(project)
    return switch


def uses_cuda_extension(project: str | None) -> bool:
    return project in table("installers")["cuda_extensions"]["projects"]


def first_pip_that_always_isolates() -> Version:
    return release(table("installers")["pip"]["always_isolates"])


def first_python_of_isolating_pip() -> Version:
    """An older Python cannot have a pip that always isolates."""
    return release(table("installers")["pip"]["needs_python"])


def prebuilt_wheels(project: str | None, version: Version | None) -> projects.Prebuilt | None:
    """Those that were published with one release."""
    known = projects.by_name(project or "")
    published = known.prebuilt if known and version else ()
    return next((one for one in published if one.version == (version or ())[:3]), None)


def last_prebuilt_torch(project: str | None) -> Version | None:
    """The newest torch that any release of the project has wheels for."""
    last = table("installers")["prebuilt"]["last_torch"].get(project)
    return release(last) if last else None


def cibuildwheel_image(name: str | None, cpu: str) -> str:
    """The image that a short name such as manylinux2014 stands for, or the default one."""
    row = table("installers")["cibuildwheel"]
    return f"{row['registry']}/{name or row['image']}_{cpu}"


def cibuildwheel_marker() -> str:
    """The variable that it sets for all that it runs."""
    return str(table("installers")["cibuildwheel"]["marker"])


def first_cibuildwheel_with_defaults() -> Version:
    """From which on the default image and frontend are today's."""
    return release(table("installers")["cibuildwheel"]["defaults_since"])


def last_pip_of_old_cibuildwheel() -> Version:
    """The newest that any release before those defaults pins."""
    return release(table("installers")["cibuildwheel"]["last_pip_before"])


def cibuildwheel_repair_command() -> str:
    """On Linux."""
    return str(table("installers")["cibuildwheel"]["repair"])


def passed_by_tox() -> list[str]:
    """Globs of the variables that its environments get unasked."""
    return list(table("installers")["tox"]["passes"])

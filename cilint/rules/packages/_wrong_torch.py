"""How grave a torch for the wrong backend is, and how to say so."""

from __future__ import annotations

from cilint.model.finding import Severity
from cilint.readings.kept_torch import KeptTorch
from cilint.rules.packages._advice import build_label


def severity_of(kept: KeptTorch) -> Severity:
    is_proven = kept.is_for_other_backend and kept.choice.sure and kept.is_used_on_gpu
    return Severity.ERROR if is_proven else Severity.WARNING


def source_of(kept: KeptTorch) -> str:
    package = kept.package
    owner, label = "the" if package.index_url else "PyPI's", build_label(package.flavour)
    if not package.index_url and not package.version:
        label = label.partition(".")[0]  # the minor moves with each release
    return f"{owner} {label} build of torch"


def consequence_of(kept: KeptTorch) -> str:
    if kept.need and kept.need.backend is kept.backend:
        return "the job will run on another toolkit release than it names"
    if kept.is_for_build:
        return "the build will see a torch for another backend, and fail or lack its GPU part"
    return "torch will import, but torch.cuda.is_available() and its like will be false"


def assumption_of(kept: KeptTorch) -> str:
    return "" if kept.choice.sure else ", unless the machine already has a torch that will do"

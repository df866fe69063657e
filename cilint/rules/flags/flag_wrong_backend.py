from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from cilint.facts import flag_patterns
from cilint.facts.flag_values import plain_meaning
from cilint.facts.local import flag_table
from cilint.model.finding import Report, Severity
from cilint.model.setting import Setting
from cilint.model.trace import Survey, Trace
from cilint.readings.flag_uses import is_only_set
from cilint.rules import survey_rule
from cilint.rules.flags._removal import removing
from cilint.rules.flags._vendors import VendorSetting, is_out_of_place, vendor_settings
from cilint.source.text import Span


@survey_rule(
    summary="A flag for one vendor is set in a job that only runs on another",
    why="""
        A setting that was copied from another vendor's job does nothing. It misleads the reader,
        and may stand where this vendor's own setting is missing.

        Left alone: a shared setting that some leg uses, a script or an image whose backend its
        caller chooses, and names that ROCm shares, such as `CUDA_VISIBLE_DEVICES` and `NCCL_*`.
        So are settings of SYCL, which runs on any vendor's GPUs, those of HIP on NVIDIA's platform,
        and the repository's own names that only start like a vendor's.
    """,
    example="""
        === Dockerfile
         FROM pytorch/pytorch:2.7.1-cuda12.8-cudnn9-devel
         ENV TORCH_CUDA_ARCH_LIST="8.0;9.0"
        -ENV PYTORCH_ROCM_ARCH=gfx942
    """,
    sources=[
        "https://github.com/triton-lang/triton/pull/9087",
        "torch/utils/cpp_extension.py of PyPI wheel torch 2.8.0",
    ],
)
def check(survey: Survey) -> Iterator[tuple[Trace, Report]]:
    by_place: dict[Span | None, list[VendorSetting]] = defaultdict(list)
    for trace in survey.traces if survey.gpu_traces else ():
        for one in vendor_settings(trace):
            by_place[one.setting.span].append(one)
    for found in by_place.values():
        if all(map(is_out_of_place, found)):
            for one in found:
                if _is_meant_for_the_vendor(survey, one.setting):
                    yield one.trace, _report(survey, one)


def _is_meant_for_the_vendor(survey: Survey, setting: Setting) -> bool:
    is_off = plain_meaning(setting.text) is False and not flag_patterns.is_mask(setting.name)
    if not setting.text or is_off:
        return False
    # An unknown name that the repository reads is its own, whatever it starts with.
    return flag_table().is_known(setting.name) or is_only_set(survey, setting.name)


def _report(survey: Survey, found: VendorSetting) -> Report:
    name, vendor, backend = found.setting.name, found.vendor, found.backends[0]
    return Report(
        Severity.NOTE,
        f"{name} is for {vendor.label}, but is only ever set for {backend.label}",
        at=found.setting,
        event=found.event,
        label=f"for {vendor.label}",
        related=[(found.trace.backends[backend], f"this is {backend.label}")],
        consequence="the setting does nothing",
        suggestion=f"remove {name}",
        subject=name,
        fix=removing(survey, found.setting),
    )

"""Which rows of a matrix are run, and which only counted."""

from itertools import combinations

import cilint
from cilint.engine.checking import survey_of
from cilint.model.events.base import Gap
from cilint.model.events.builds import Compile
from harness import WORKFLOW, job, traces, write

LONG = "\n".join(["true"] * 900)


def run_rows(script, matrix, on="ubuntu-24.04"):
    found = traces(job(script, on=on, keys=f"strategy: {{matrix: {matrix}}}"))
    rows = [" ".join(value.text for value in one.leg.matrix.values()) for one in found]
    return len(found), [row for row, one in zip(rows, found, strict=True) if not one.like]


def test_a_short_gpu_job_runs_every_row():
    assert run_rows("nvcc a.cu", "{python: [a, b], shard: [1, 2]}")[1] == [
        "a 1",
        "a 2",
        "b 1",
        "b 2",
    ]


def test_a_long_gpu_job_runs_one_python_and_shard_of_each_row():
    matrix = "{kit: [x, y], python: [a, b], shard: [1, 2]}"
    assert run_rows(f"{LONG}\nnvcc a.cu", matrix) == (8, ["x a 1", "y a 1"])


def test_a_cpu_job_runs_each_value_once():
    assert run_rows("true", "{left: [a, b], right: [x, y]}") == (4, ["a x", "a y", "b x"])


def test_a_long_cpu_job_still_runs_the_rows_that_speak_of_gpus():
    assert run_rows(LONG, "{variant: [plain, lean, cuda]}") == (3, ["plain", "cuda"])


def test_a_very_long_job_runs_each_pair_of_values():
    matrix = "{a: [1, 2, 3, 4], b: [1, 2, 3, 4], c: [1, 2, 3, 4], d: [1, 2, 3, 4]}"
    count, rows = run_rows("true\n" * 40 + "nvcc a.cu", matrix)
    pairs = {pair for row in rows for pair in combinations(enumerate(row.split()), 2)}
    assert (count, len(pairs)) == (256, 6 * 16)
    assert len(rows) < 100


def test_a_still_longer_job_runs_each_value():
    count, rows = run_rows(f"{LONG}\nnvcc a.cu", "{a: [1, 2, 3, 4], b: [1, 2, 3, 4]}")
    assert (count, rows[7:]) == (16, ["3 1", "4 1"])


def test_the_longest_job_runs_only_new_values_that_speak_of_gpus():
    names = ", ".join([*(f"part{number}" for number in range(20)), "rocm"])
    count, rows = run_rows(f"{LONG}\nnvcc a.cu", f"{{a: [{names}]}}")
    assert (count, rows[-2:]) == (21, ["part16", "rocm"])


def callers(*flavours):
    called = job(f"{LONG}\nnvcc a.cu", keys="strategy: {matrix: {a: [1, 2, 3]}}")[WORKFLOW]
    jobs = "".join(
        f"  j{number}: {{uses: ./{WORKFLOW}, with: {{flavour: {flavour}}}}}\n"
        for number, flavour in enumerate(flavours)
    )
    on = "on: {workflow_call: {inputs: {flavour: {type: string}}}}"
    return {
        WORKFLOW: called.replace("on: push", on),
        ".github/workflows/all.yml": f"on: push\njobs:\n{jobs}",
    }


def test_a_caller_that_brings_nothing_new_runs_one_leg():
    run = [one.leg.job[:2] for one in traces(callers("x", "x", "y")) if not one.like]
    assert run == ["j0", "j0", "j0", "j1", "j2", "j2", "j2"]


def test_the_table_of_jobs_folds_no_legs_that_differ(tmp_path):
    assert not any(one.like for one in survey_of(write(tmp_path, callers("x", "x"))).traces)


def test_every_leg_finds_the_fault_of_one_python(tmp_path):
    script = f"{LONG}\nnvcc -arch=${{{{ matrix.python == 'b' && 'sm_100' || 'sm_90' }}}} a.cu"
    keys = "container: nvidia/cuda:12.4.1-devel-ubuntu22.04\nstrategy: {matrix: {python: [a, b]}}"
    root = write(tmp_path, job(script, keys=keys))
    assert cilint.check(root).findings == []
    assert [one.rule for one in cilint.check(root, every_leg=True).findings] == ["arch-unsupported"]


def test_a_script_is_followed_only_so_often_in_a_leg_but_anew_in_the_next():
    workflow = job("bash ci/build.sh\n" * 8, keys="strategy: {matrix: {cuda: [a, b]}}")
    for trace in traces(workflow, f"{LONG}\nnvcc a.cu"):
        assert len(trace.all(Compile)) == 6
        assert [gap.reason for gap in trace.all(Gap)] == [
            "the script ci/build.sh is too long to follow again"
        ] * 2


def test_lone_files_share_the_allowance_for_a_script():
    examples = {f"run{number}.sh": "CUDA_VISIBLE_DEVICES=0 bash z.sh" for number in range(8)}
    found = traces(examples, {"z.sh": f"{LONG}\nnvcc a.cu"})
    assert [len(trace.all(Compile)) for trace in found] == [1] * 6 + [0] * 2


def test_a_job_with_outputs_is_sampled_only_once_it_is_among_the_longest():
    keys = f"outputs: {{same: x}}\nstrategy: {{matrix: {{shard: {list(range(20))}}}}}"
    assert sum(not one.like for one in traces(job(LONG, keys=keys))) == 17

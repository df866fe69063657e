import pytest

from cilint.engine import targets
from cilint.engine.survey import survey
from cilint.model.events.base import Gap, Verdict
from cilint.model.events.runs import Run
from cilint.model.machine import Backend
from cilint.source.repository import Repository
from harness import WORKFLOW, events, findings, job, repository, traces


def seen(name, *parts):
    return [
        str(run.scene.setting(name).value) for run in events(Run, *parts) if run.program == "pytest"
    ]


def rows(matrix):
    found = traces(job("ls", keys=f"strategy: {{matrix: {matrix}}}"))
    return [" ".join(f"{key}={value}" for key, value in one.leg.matrix.items()) for one in found]


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ("{a: [1, 2], b: [x, y]}", ["a=1 b=x", "a=1 b=y", "a=2 b=x", "a=2 b=y"]),
        ("{a: ['12.10', 13], exclude: [{a: 12.1}]}", ["a=13"]),
        ("{a: [1, 2], include: [{c: p}, {a: 2, c: q}, {a: 3}]}", ["a=1 c=p", "a=2 c=q", "a=3"]),
        ("{a: [1], exclude: [{a: 1}], include: [{a: 1}, {c: p}]}", ["a=1", "c=p"]),
        ("{a: [{os: l, n: 1}, {os: m, n: 2}], exclude: [{a: {os: M}}]}", ["a.os=l a.n=1"]),
        (
            "{v: [3.10, 9.0, 010, 0x10, on, TRUE, ~]}",
            [f"v={v}" for v in (3.1, 9, 10, 16, "on", "true", "")],
        ),
        ("'${{ fromJSON(vars.M) }}'", [""]),
    ],
)
def test_matrix_rows(matrix, expected):
    assert rows(matrix) == expected


def test_precedence_of_variables():
    workflow = job(
        "pytest",
        'echo A=written >> "$GITHUB_ENV"; pytest',
        "pytest",
        "- {run: pytest, env: {A: step}}",
        "- {run: pytest, env: {B: x, A: '[${{ env.B }}]'}}",
        "pytest",
        keys="env: {A: job}",
    )
    workflow[WORKFLOW] += "env: {A: workflow}\n"
    assert seen("A", workflow) == ["job", "job", "written", "step", "[]", "written"]


def test_documents_and_paths_reach_later_steps():
    steps = job(
        "{ echo 'A<<END'; echo x; echo y; echo END; } >> $GITHUB_ENV",
        "echo /x | tee -a $GITHUB_PATH",
        "pytest",
    )
    assert seen("A", steps) == ["x\ny"]
    assert seen("PATH", steps)[0].startswith("/x:")


@pytest.mark.parametrize(
    ("keys", "shell", "verdict"),
    [
        ("", "", Verdict.PIPE),
        ("", "bash", Verdict.FAILS),
        ("defaults: {run: {shell: bash}}", "", Verdict.FAILS),
        ("container: ubuntu:24.04", "", Verdict.PIPE),
        ("", "bash -o pipefail {0}", Verdict.NO_ERREXIT),
    ],
)
def test_default_shells(keys, shell, verdict):
    step = "- run: pytest | tee x; ls" + (f"\n  shell: {shell}" if shell else "")
    [test] = events(Run, job(step, on="[self-hosted, h100]", keys=keys))
    assert test.failure.verdict is verdict


def test_a_composite_action_gets_inputs_and_gives_outputs():
    action = """
        === .github/actions/a/action.yml
        inputs: {x: {default: d}, y: {default: e}}
        outputs: {o: {value: "${{ steps.s.outputs.o }}"}}
        runs:
          using: composite
          steps:
            - {id: s, shell: bash, run: '"$GITHUB_ACTION_PATH/s.sh" ${{ inputs.x }}${{ inputs.y }}'}
            - {shell: bash, run: pytest}
        === .github/actions/a/s.sh
        echo "o=$1" >> "$GITHUB_OUTPUT"; echo A=inner >> "$GITHUB_ENV"
    """
    steps = job(
        "- {id: a, uses: ./.github/actions/a, with: {x: g}, env: {A: caller}}",
        "pytest",
        "A=${{ steps.a.outputs.o }} pytest",
    )
    assert seen("A", steps, action) == ["caller", "inner", "ge"]


def test_outputs_feed_a_matrix_and_spans_lead_into_the_json_file():
    found = traces("""
        === .github/workflows/ci.yml
        on: push
        jobs:
          test:
            needs: plan
            strategy: {matrix: "${{ fromJSON(needs.plan.outputs.rows) }}"}
            runs-on: ${{ matrix.runner }}
            container: nvidia/cuda:${{ matrix.cuda }}-devel-ubuntu24.04
            steps: [run: pytest]
          plan:
            uses: ./.github/workflows/plan.yml
            with: {file: rows.json}
        === .github/workflows/plan.yml
        on:
          workflow_call:
            inputs: {file: {type: string}}
            outputs: {rows: {value: "${{ jobs.read.outputs.rows }}"}}
        jobs:
          read:
            runs-on: ubuntu-24.04
            outputs: {rows: "${{ steps.read.outputs.rows }}"}
            steps: [{id: read, run: 'echo "rows=$(jq -c . ${{ inputs.file }})" >> $GITHUB_OUTPUT'}]
        === rows.json
        {"include": [{"runner": "h100", "cuda": "12.8.1"},
                     {"runner": "b200", "cuda": "13.0.1"}]}
    """)
    assert [trace.leg.job for trace in found] == ["plan / read", "test", "test"]
    cuda = found[2].leg.matrix["cuda"].span
    assert (cuda.path, cuda.line, cuda.text) == ("rows.json", 2, "13.0.1")
    assert found[2].machine.gpu.target == "sm_100"
    assert found[2].events[-1].scene.toolkit(Backend.CUDA).version == (13, 0, 1)


def test_an_output_that_depends_on_the_repository_gives_a_leg_for_each_way():
    found = traces("""
        === .github/workflows/ci.yml
        on: push
        jobs:
          plan:
            runs-on: ubuntu-24.04
            outputs: {on: "${{ steps.s.outputs.on }}"}
            steps:
              - id: s
                run: |
                  if [ x"${{ github.repository }}" == x"a/b" ]; then r=h100; else r=ubuntu-24.04; fi
                  echo "on=$r" >> $GITHUB_OUTPUT
          test: {needs: plan, runs-on: "${{ needs.plan.outputs.on }}", steps: [run: pytest]}
    """)
    assert [trace.machine.labels[0].text for trace in found[1:]] == ["h100", "ubuntu-24.04"]


def test_dispatch_inputs_take_their_defaults_unless_the_job_needs_others():
    workflow = """
        === .github/workflows/ci.yml
        on: {workflow_dispatch: {inputs: {v: {default: "12.4"}, gpu: {type: boolean}}}}
        jobs:
          a: {runs-on: x, steps: [run: "A=${{ inputs.v }} pytest"]}
          b: {runs-on: x, if: inputs.gpu, steps: [run: "A=${{ inputs.v }} pytest"]}
          c: {runs-on: x, if: false, steps: [run: A=never pytest]}
    """
    assert seen("A", workflow) == ["12.4", "${{ inputs.v }}"]


def test_the_script_of_a_modelled_workflow_is_the_job():
    [test] = events(
        Run,
        """
        === .github/workflows/ci.yml
        on: push
        jobs:
          test:
            uses: pytorch/test-infra/.github/workflows/linux_job_v2.yml@main
            with:
              runner: linux.g5.4xlarge.nvidia.gpu
              gpu-arch-type: cuda
              gpu-arch-version: "12.6"
              script: |
                ls
                pytest tests
        """,
    )
    assert (test.span.line, test.span.text) == (11, "pytest tests")
    assert test.scene.toolkit(Backend.CUDA).version == (12, 6)
    assert test.machine.gpu.target == "sm_86"


def test_cycles_of_workflows_actions_and_needs_end():
    gaps = events(
        Gap,
        """
        === .github/workflows/ci.yml
        on: [push, workflow_call]
        jobs:
          again: {needs: act, uses: ./.github/workflows/ci.yml}
          act: {needs: again, runs-on: x, steps: [uses: ./a]}
        === a/action.yml
        runs: {using: composite, steps: [uses: ./a]}
        """,
    )
    assert {gap.span.path for gap in gaps} == {WORKFLOW, "a/action.yml"}


def test_a_link_that_leads_out_of_the_repository_is_not_read(tmp_path):
    (tmp_path / "outside.sh").write_text("pytest\n")
    with repository(job("bash link.sh")) as root:
        (root / "link.sh").symlink_to(tmp_path / "outside.sh")
        files = Repository(root)
        [trace] = survey(files, targets.resolve(files, [""])).traces
    assert [type(event) for event in trace.events] == [Gap]


def test_cpu_rows_are_sampled_but_a_row_that_turns_gpu_work_on_is_run():
    script = "if [ ${{ matrix.kind }} = b ]; then nvcc -arch=sm_80 k.cu; fi"
    found = traces(job(script, keys="strategy: {matrix: {kind: [a, b], python: [1, 2, 3]}}"))
    assert [(one.like is None, one.is_gpu) for one in found] == [
        (True, False),
        *[(False, False)] * 2,
        *[(True, True)] * 3,
    ]


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("on: push\njobs:\n  a: [\n", 3, "stream"),
        ("on: push\njobs:\n  a:\n    runs-on: x\n    steps: make\n", 5, "must be a list"),
        ("on: push\njobs:\n  a: {runs-on: x}\n  a: {runs-on: y}\n", 4, "twice"),
        ("on: push\nenv:\n  no_proxy: a\n  NO_PROXY: a\njobs: {}\n", 4, "takes no_proxy"),
        ("on: push\njobs:\n  a: {steps: []}\n", 3, "runs-on"),
        ("- a\n", 1, "must be a map"),
        ("", 1, "empty"),
        (b"\x00\x01\xff", 1, "binary"),
    ],
)
def test_a_broken_workflow_is_reported_and_the_others_are_checked(content, line, words):
    other = job("pip install -verbose triton", on="[self-hosted, h100]")
    found = findings({".github/workflows/bad.yml": content}, other)
    assert (found[0].rule, found[0].line) == ("invalid-file", line)
    assert words in found[0].message
    assert "quiet-source-build" in [finding.rule for finding in found[1:]]


def test_a_workflow_that_is_commented_out_is_left_alone():
    assert findings({WORKFLOW: "# on: push\n"}) == []


def test_a_leg_knows_its_place_in_the_matrix():
    step = "- if: strategy.job-index == 1\n  run: pytest ${{ matrix.n }}/${{ strategy.job-total }}"
    runs = events(Run, job(step, on="h100", keys="strategy: {matrix: {n: [a, b, c]}}"))
    assert [run.words[1].text for run in runs] == ["b/3"]

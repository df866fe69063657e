import pytest

from harness import findings, job

TOOLKITS = """
    container: nvidia/cuda:${{ matrix.tag }}-devel-ubuntu22.04
    strategy: {matrix: {tag: ["12.6.3", "12.8.1"]}}
"""
BACKENDS = "strategy: {matrix: {card: [h100, mi300x]}}"


def uses(action, **inputs):
    return f"- uses: {action}\n  with:\n" + "".join(f"    {k}: {v}\n" for k, v in inputs.items())


def severities(step, keys=TOOLKITS, on="ubuntu-24.04"):
    found = findings(job(step, keys=keys, on=on), rule="key-lacks-toolkit")
    return [finding.severity for finding in found]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (uses("actions/upload-artifact@v4", name="wheel"), ["error"]),
        (uses("actions/upload-artifact@v4", path="dist"), ["error"]),
        (uses("actions/upload-artifact@v4", name="wheel", overwrite="true"), ["warning"]),
        (uses("actions/upload-artifact@v4", name="wheel-${{ matrix.tag }}"), []),
        (
            uses("actions/upload-artifact@v4", name="wheel-${{ steps.id.outputs.x }}${{ job.x }}"),
            [],
        ),
        (uses("actions/upload-artifact@v4", name="wheel-${{ strategy.job-index }}"), []),
        (uses("actions/upload-artifact@v4", name="wheel") + "  if: matrix.tag == '12.8.1'", []),
        (uses("actions/upload-artifact@v3", name="wheel"), []),
        (uses("actions/cache@v4", path="build", key="b-${{ hashFiles('*.txt') }}"), ["warning"]),
        (uses("actions/cache@v4", path="build", key="b-${{ matrix.tag }}"), []),
        (uses("actions/cache@v4", path="build/.ccache", key="b"), []),
        (uses("actions/cache@v4", path="~/.cache/pip", key="b"), []),
    ],
)
def test_legs_with_two_toolkits(step, expected):
    assert severities(step) == expected


def test_legs_with_two_backends():
    step = uses("actions/cache@v4", path=".venv", key="venv")
    assert severities(step, BACKENDS, '[self-hosted, "${{ matrix.card }}"]') == ["warning"]


def test_legs_with_one_toolkit():
    keys = TOOLKITS.replace("${{ matrix.tag }}", "12.8.1")
    assert severities(uses("actions/cache@v4", path="build", key="b"), keys) == []


def test_upload_that_may_not_happen_twice():
    step = uses("actions/upload-artifact@v4", name="logs") + "  continue-on-error: true"
    assert severities(step) == ["warning"]


@pytest.mark.parametrize(("form", "expected"), [("%Y%m%d", ["error"]), ("%Y%m%d%H%M%S", [])])
def test_name_with_the_time_in_it(form, expected):
    stamp = f'- run: echo "STAMP=$(date +{form})" >> $GITHUB_ENV\n'
    step = uses("actions/upload-artifact@v4", name="wheel-${{ env.STAMP }}")
    assert severities(stamp + step) == expected


@pytest.mark.parametrize(
    ("entry", "count"),
    [
        ("when: always", 1),
        ("key: {files: [CMakeLists.txt]}", 1),
        ("key: {files: [CMakeLists.txt], prefix: $CUDA}", 0),
        ("key: $CI_JOB_NAME", 0),
        ("policy: pull", 0),
    ],
)
def test_keys_of_gitlab(entry, count):
    pipeline = f"""
        === .gitlab-ci.yml
        build:
          image: nvidia/cuda:$CUDA-devel-ubuntu24.04
          parallel: {{matrix: [{{CUDA: ["12.8.1", "13.0.1"]}}]}}
          cache:
            paths: [build/]
            {entry}
          script: [nvcc -arch=sm_90 -o build/a a.cu]
    """
    assert len(findings(pipeline, rule="key-lacks-toolkit")) == count


@pytest.mark.parametrize(("cache", "part"), [("gha", "scope="), ("registry,ref=r/c", "ref=")])
def test_advice_for_a_buildx_cache(cache, part):
    build = f"docker buildx build --build-arg V=${{{{ matrix.cuda }}}} --cache-to type={cache} ."
    build += f" --cache-from type={cache}"
    workflow = job(build, keys="strategy: {matrix: {cuda: [12.6.3, 12.8.1]}}")
    dockerfile = {"Dockerfile": "ARG V\nFROM nvidia/cuda:${V}-devel-ubuntu24.04\n"}
    [finding] = findings(workflow, dockerfile, rule="key-lacks-toolkit")
    assert f"a {part} of its own" in finding.suggestion


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (uses("actions/upload-artifact@v7", path="dist/*.whl", archive="false"), []),
        (uses("actions/upload-artifact@v4", **{"if-no-files-found": "ignore"}), ["note"]),
        (uses("actions/cache@v4", key="k", path="~/.cache/go-build"), []),
        (uses("actions/cache@v4", key="k", path="third_party/fmt/build"), []),
        (uses("docker/build-push-action@v6", **{"cache-to": "type=gha"}), []),
    ],
)
def test_sharing_that_is_not_known_to_hurt(step, expected):
    assert severities(step) == expected


def test_every_leg_that_shares_it_is_counted():
    keys = TOOLKITS.replace('"12.8.1"', '"12.8.1", "12.9.1"')
    workflow = job(uses("actions/upload-artifact@v4", name="wheel"), keys=keys)
    [finding] = findings(workflow, rule="key-lacks-toolkit")
    assert finding.message.startswith("3 legs, among them those with CUDA 12.6 and")

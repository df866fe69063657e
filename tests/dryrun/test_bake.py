"""The known values are those that `bake --print` of buildx 0.34.1 gives."""

import pytest

from cilint.model.events.base import Gap
from cilint.model.events.containers import ContainerStarted, ImageBuilt
from harness import events, findings, job

BAKE = "docker buildx bake"
DOCKERFILE = {"Dockerfile": "ARG A\nFROM ubuntu:22.04 AS one\n"}
VARIABLES = """
variable "N" { default = 12.0 }
variable "B" { default = true }
variable "G" { default = "default" }
G = "assigned"
H = "${G}!"
LOOP = "${LOOP}${LOOP}"
"""
FAMILY = """
group "default" { targets = ["app"] }
target "_a" { args = { A = "a", N = "n" } }
target "_b" { args = { A = "b" } }
target "app" {
  inherits = ["_a", "_b"]
  args = { N = null }
}
target "m" {
  name = "m-${replace(x, ".", "-")}"
  matrix = { x = ["1.0", "2.0"] }
  args = { A = x }
}
"""


def found(kind, command, text, *files):
    return events(kind, job(command), DOCKERFILE, {"docker-bake.hcl": text}, *files)


def arguments(command, text, *files):
    return [
        " ".join(f"{one.name}={one.text if one.value.known else '?'}" for one in image.arguments)
        for image in found(ImageBuilt, command, text, *files)
    ]


@pytest.mark.parametrize(
    ("environment", "expression", "value"),
    [
        ("", '"x${N}"', "x12"),
        ("N=13.0", "N", "13"),
        ("", "8.60", "8.6"),
        ("", "100", "100"),
        ("", "H", "assigned!"),
        ("G=env H=env", "H", "env!"),
        ("B=0", 'B ? "y" : "n"', "n"),
        ("", 'G != "" && !B || N == 12 ? "y" : "n"', "y"),
        ("", '{ k = ["a", "b"] }.k[1]', "b"),
        ("", '"$${N}"', "${N}"),
        ("", "upper(G)", "?"),
        ("", "N + 1", "?"),
        ("", "LOOP", "?"),
        ("G=$(probe)", 'G == "" ? "y" : "n"', "?"),
    ],
)
def test_values(environment, expression, value):
    text = f'{VARIABLES}target "default" {{ args = {{ A = {expression} }} }}\n'
    assert arguments(f"{environment} {BAKE}", text) == [f"A={value}"]


@pytest.mark.parametrize(
    ("words", "built"),
    [
        ("app", ["A=b N=n"]),
        ("app --set _a.args.A=set", ["A=b N=n"]),
        ("app --set _b.args.A=set", ["A=set N=n"]),
        ("app --set '*.args.N=1=2'", ["A=b N=1=2"]),
        ('app --set "$(probe).args.A=1"', ["A=? N=n"]),
        ("m", ["A=1.0", "A=2.0"]),
        ("'m-*'", ["A=1.0", "A=2.0"]),
        ("m-2-0", ["A=2.0"]),
        ("app --print", []),
        ("app --call check", []),
        ("$(probe)", []),
    ],
)
def test_targets(words, built):
    assert arguments(f"{BAKE} {words}", FAMILY) == built


def test_later_files_win():
    files = {
        "docker-bake.json": '{"target": {"_b": {"args": {"A": "j", "J": "${G}"}}}}',
        "docker-bake.override.hcl": 'G = "g"\ntarget "_b" { args = { O = "o" } }',
    }
    assert arguments(f"{BAKE} _b", FAMILY, files) == ["A=b J=g O=o"]
    assert arguments(f"{BAKE} _b -f docker-bake.hcl", FAMILY, files) == ["A=b"]


def test_unknown_arguments_may_replace_inherited_ones():
    text = FAMILY + 'target "x" {\n inherits = ["_b"]\n args = merge(a, b)\n}'
    assert arguments(f"{BAKE} x", text)[0].startswith("A=? ")


@pytest.mark.parametrize(
    ("more", "rules"),
    [("", ["arch-unsupported"]), ('-f "$(probe)"', []), ('--set "$(probe)"', []), ("$(probe)", [])],
)
@pytest.mark.parametrize("given", ["", 'args = { SM = "101" }'])
def test_what_is_unknown_may_hold_arguments(more, rules, given):
    files = {
        "docker-bake.hcl": f'target "app" {{ {given} }}',
        "Dockerfile": "FROM nvidia/cuda:13.0.1-devel-ubuntu22.04\nARG SM=101\n"
        "RUN nvcc -arch=sm_$SM -c k.cu\n",
    }
    reported = findings(job(f"{BAKE} app -f docker-bake.hcl {more}"), files)
    assert [one.rule for one in reported if one.rule.startswith("arch")] == rules


def test_a_context_replaces_a_base_for_one_build():
    text = 'target "default" { contexts = { "ubuntu:22.04" = "docker-image://debian:12" } }'
    started = found(ContainerStarted, f"{BAKE}; docker build .", text)
    assert [one.container.reference.text for one in started] == ["debian:12", "ubuntu:22.04"]


def test_the_action():
    step = """
        - uses: docker/bake-action@v6
          with: {source: '{{defaultContext}}:ci', set: '*.args.A=1'}
    """
    text = 'target "default" {\n context = ".."\n tags = ["t"]\n cache-to = [{ type = "gha" }]\n}'
    [image] = found(ImageBuilt, step, "", {"ci/docker-bake.hcl": text})
    options = {name: str(values[0]) for name, values in image.options.items()}
    assert image.dockerfile == "Dockerfile"
    assert options.items() >= {"tag": "t", "cache-to": "type=gha", "build-arg": "A=1"}.items()


def test_an_inline_dockerfile():
    text = 'target "default" {\n dockerfile-inline = <<-E\n  FROM debian:${12}\n  E\n}'
    [started] = found(ContainerStarted, BAKE, text)
    assert started.container.reference.text == "debian:12"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("target {", "cannot be parsed"),
        ('target "default" { inherits = ["default"] }', "not there to read"),
        ('target "default" { matrix = { a = f() } }', "not there to read"),
        ('target "default" { contexts = { "${f()}" = "." } }', "replace a stage"),
        (f'target "default" {{\n name = a\n matrix = {{ a = {[*range(40)]} }}\n}}', "32 targets"),
        (f'target "default" {{ matrix = {{ a = {[*range(300)]} }} }}', "256 rows"),
    ],
    ids=lambda text: text[:30],
)
def test_gaps(text, reason):
    [gap] = found(Gap, BAKE, text)
    assert reason in gap.reason

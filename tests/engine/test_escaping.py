import json
import random
import tomllib

import pytest
from ruamel.yaml import YAML

from cilint.engine.edits.escaping import escaped
from cilint.engine.edits.splicing import with_line_ends_kept
from cilint.source.repository import Repository
from cilint.source.text import Edit, SourceFile, Span
from harness import repository


def edited(path, marked, text):
    """The file after `text` takes the place of what stands between « and »."""
    start, end = marked.index("«"), marked.index("»") - 1
    source = marked.replace("«", "").replace("»", "")
    with repository({path: source}) as root:
        files = Repository(root)
        edits = escaped(files, [Edit(Span(files.read(path), start, end), text)])
    return edits and with_line_ends_kept(source, edits)


@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("k: a «b» c  # why\n", "x", "k: a x c  # why\n"),
        ("k: a «b»\n", "x: y", 'k: "a x: y"\n'),
        ("k: a«»\n", " #x", 'k: "a #x"\n'),
        ("k: «a»b\n", "*", 'k: "*b"\n'),
        ("k: [a, «b»]\n", "x,y", 'k: [a, "x,y"]\n'),
        ("k: 8.0«;10.0»\n", "", 'k: "8.0"\n'),
        ("k: «true»\n", "TRUE", 'k: "TRUE"\n'),
        ("k: «yes»\n", "1", "k: 1\n"),
        ("k: «off»\n", "", 'k: ""\n'),
        ("k: «12.4»\n", "12.8", "k: 12.8\n"),
        ("k: [«3.10», 3.9]\n", '"3.10"', 'k: ["3.10", 3.9]\n'),
        ("k: &a «3.10»\nl: *a\n", '"3.10"', 'k: &a "3.10"\nl: *a\n'),
        ("k:«»\nl: 1\n", "x", 'k: "x"\nl: 1\n'),
        ("«OLD»: 1\n", "NEW", "NEW: 1\n"),
        ("k: 'it''s «a»'\n", "b'c", "k: 'it''s b''c'\n"),
        ('k: "\\t«a»"\n', '"\\', 'k: "\\t\\"\\\\"\n'),
        ("k: |\n  a\n  «»b\nl: 1\n", "x\n", "k: |\n  a\n  x\n  b\nl: 1\n"),
        ("k: |2\n    a\n  «»b\n", "x\n", "k: |2\n    a\n  x\n  b\n"),
        ("k: |\n  a\n«»  b\n", "  x\n", "k: |\n  a\n  x\n  b\n"),
        ("k: >-\n  a\n  «»b\n", "x\n", "k: >-\n  a\n  x\n\n  b\n"),
        ("k: >\n  a «b\n  c» d\n", "x", "k: >\n  a x d\n"),
        ("- run: «»make\n", "export A=1\n", "- run: |-\n    export A=1\n    make\n"),
        ("- run: «»make # why\n", "a\n", '- run: "a\\nmake" # why\n'),
        ("j:\n  «»steps: []\n", "limit: 60\n  ", "j:\n  limit: 60\n  steps: []\n"),
        ("j:\n  on: x«»\n", "\n  limit: 60", "j:\n  on: x\n  limit: 60\n"),
        ("j:\n  r: |\n    x«»\n", "\n  limit: 60", "j:\n  r: |\n    x\n  limit: 60\n"),
        ("k: [a«, b»]\n", "", "k: [a]\n"),
        ("run: cmake -DA=«8,9»\n", "8;9", 'run: cmake -DA="8;9"\n'),
        ('run: "cmake -DA=«8,9»"\n', "8;9", 'run: "cmake -DA=\\"8;9\\""\n'),
        ("script:\n  - A=«8,9» make\n", "8;9", 'script:\n  - A="8;9" make\n'),
        ("run: set A=«8,9»\n", "8;9", "run: set A=8;9\n"),
        ("ARCHS: «8,9»\n", "8;9", "ARCHS: 8;9\n"),
    ],
)
def test_yaml(marked, text, expected):
    assert edited("a.yml", marked, text) == expected


STYLES = [
    "k: a«b»c # note",
    "k: a\n  «b»c",
    "k: [z, a«b»c]",
    "k: 'a''«b»\n  c'",
    'k: "a\\n«b» \\\n  c"',
    "k: |\n  a\n    «b»c",
    "k: |-\n  «b»",
    "k: >\n  a\n  «b»\n\n  c",
]


@pytest.mark.parametrize("marked", STYLES)
def test_any_text_in_any_style_reads_as_asked(marked):
    def read(text):
        data = YAML(typ="base", pure=True).load(text)
        assert data.keys() == {"k", "last"}
        return data["k"][-1] if isinstance(data["k"], list) else data["k"]

    marked += "\nlast: 1\n"
    before = read(marked.replace("«", "").replace("»", ""))
    chance = random.Random(marked)
    for _ in range(40):
        text = "".join(chance.choices(" \n\t'\"\\#:,]{&*|>xé😀", k=chance.randrange(5)))
        assert read(edited("a.yml", marked, text)) == before.replace("b", text), text


@pytest.mark.parametrize("text", ['a"b', "a\\b", "it's", "a\nb", "é"])
def test_json_and_toml_strings(text):
    assert json.loads(edited("a.json", '{"k": ["-«x»-"]}', text)) == {"k": [f"-{text}-"]}
    for quote in ('"', "'", '"""', "'''"):
        written = edited("a.toml", f"k = {quote}-«x»-{quote}\n", text)
        assert tomllib.loads(written) == {"k": f"-{text}-"}


@pytest.mark.parametrize("path", ["a.sh", "Dockerfile"])
@pytest.mark.parametrize(
    ("marked", "text", "expected"),
    [
        ("A=«8,9»", "8;9", 'A="8;9"'),
        ("A=8«,»9", ";", 'A=8";"9'),
        ("A=«8.0,9.0»", "8.0 9.0", 'A="8.0 9.0"'),
        ('A="«8,9»"', "8;9", 'A="8;9"'),
        ("A='«8,9»'", "8;9", "A='8;9'"),
        ('B="x" A=«8;9»', '"8;9"', 'B="x" A="8;9"'),
        ('sh -c "A=«8;9»"', '"8;9"', 'sh -c "A=\\"8;9\\""'),
        ('B="$(A=«8;9» x)"', '"8;9"', 'B="$(A="8;9" x)"'),
        ("make «-j»", "-j 4", "make -j 4"),
        ("«»make", "export A=1; ", "export A=1; make"),
        ("docker run«» x", " --gpus all", "docker run --gpus all x"),
    ],
)
def test_shell(path, marked, text, expected):
    assert edited(path, marked, text) == expected


def test_mixed_line_ends_are_kept_and_new_lines_match_their_neighbour():
    exact = "a\r\nb\nc\r\nd"
    file = SourceFile("a.sh", exact)
    edits = [Edit(Span(file, at, at), "+\n") for at in (2, 4)] + [Edit(Span(file, 6, 7), "e")]
    assert with_line_ends_kept(exact, edits) == "a\r\n+\nb\n+\r\nc\r\ne"


@pytest.mark.parametrize(
    ("path", "marked", "expected"),
    [
        ("a.sh", "cmake \\\n  «-DA=1» \\\n  -DB=1\n", "cmake \\\n  -DB=1\n"),
        ("Dockerfile", "RUN cmake \\\n « -DA=1» \\\n  .\n", "RUN cmake \\\n  .\n"),
        ("a.yml", "run: |\n  cmake \\\n    «-DA=1» \\\n    .\n", "run: |\n  cmake \\\n    .\n"),
        ("a.sh", "cmake« -DA=1» \\\n  .\n", "cmake \\\n  .\n"),
    ],
)
def test_a_deletion_leaves_no_line_that_is_only_a_backslash(path, marked, expected):
    assert edited(path, marked, "") == expected


@pytest.mark.parametrize(
    ("path", "marked", "text", "expected"),
    [
        ("tox.ini", "commands = pip install«» .", " -v", "commands = pip install -v ."),
        ("tox.ini", "commands = «»pip install .", "MAX_JOBS=4 ", None),
        ("tox.ini", "setenv = A=«8.0»", "8.0;9.0", None),
        ("a.hcl", 'a = "«90»"', "90a", 'a = "90a"'),
        ("a.hcl", "a = «90»", "90a", None),
        ("a.hcl", 'a = "«90»"', "${A}", None),
        ("tox.conf", "[testenv]\nsetenv = A=«8.0»", "8.0;9.0", None),
        ("bakefile", 'target "a" { args = { A = «90» } }', "90a", None),
        ("a.hcl", 'dockerfile-inline = "RUN A=«8,9» make"', "8;9", None),
        ("a.json", '{"dockerfile-inline": "RUN A=«8,9» make"}', "8;9", None),
    ],
)
def test_tox_and_bake_files_take_only_plain_text(path, marked, text, expected):
    assert edited(path, marked, text) == expected

import pytest

from cilint.source.text import ParseError
from cilint.syntax.hcl import Kind, parse_hcl, parse_hcl_json


def test_blocks_and_offsets():
    text = '# a\ntarget "app" { // b\n  x = [\n "p${q}", /* c */ 2,\n ]\n}\ngroup g {}\n'
    target, group = parse_hcl(text).blocks
    assert (target.type, target.label, group.label) == ("target", "app", "g")
    string, number = target.attributes["x"].parts
    assert [text[one.start : one.end] for one in (*string.parts, number)] == ["p", "${q}", "2"]


@pytest.mark.parametrize(
    "value",
    ['[for a in b : "]${a}"]', "{for a in b : a => 1}", '"%{ if a }b%{ endif }"', "f(a...)"],
)
def test_only_the_extent_of_some_forms_is_read(value):
    attributes = parse_hcl(f"a = {value}\nb = 1\n").attributes
    assert (attributes["a"].kind, attributes["b"].text) == (Kind.OTHER, "1")


@pytest.mark.parametrize(
    "text",
    ['a = "b', "a {", "a = <<E\nb", "a = [for a", "}", "a = 1 +"]
    + [f"a = b{one * 5000}" for one in (".b", "+1", "[", "?b")]
    + [f"a = {one * 5000}" for one in ("(", "!", '"${', "[for a ", "{a=")]
    + ["a {" * 5000],
    ids=lambda text: text[:12],
)
def test_broken_or_deep_text_is_refused(text):
    with pytest.raises(ParseError):
        parse_hcl(text)


def test_json_keys_keep_their_offsets():
    text = '{"target": {"a": {"args": {"K": "v", "L": "${M}"}}}}'
    [target] = parse_hcl_json(text, ("target",)).blocks
    parts = target.attributes["args"].parts
    assert [text[one.start : one.end] for one in parts] == ['"K"', '"v"', '"L"', '"${M}"']

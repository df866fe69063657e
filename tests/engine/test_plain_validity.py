import copy
import random
import re
import tomllib
from pathlib import Path

from cilint.engine import schemas

PAGE = Path(__file__).parents[2] / "docs/configuration.md"
EXAMPLES = [tomllib.loads(one) for one in re.findall(r"(?s)```toml\n(.*?)```", PAGE.read_text())]
ODD = [True, 1, 1.0, -1, 10**6, float("nan"), "", "x", "error", [], [""], ["x"], {}, {"x": 1}]


def holders(data):
    yield data
    for item in data.values() if isinstance(data, dict) else data:
        if isinstance(item, dict | list):
            yield from holders(item)


def test_the_documented_configurations_need_no_jsonschema(monkeypatch):
    monkeypatch.setattr(schemas, "validator", None)
    assert len(EXAMPLES) > 3
    assert [schemas.problems("config", one) for one in EXAMPLES] == [[]] * len(EXAMPLES)


def test_nothing_passes_that_jsonschema_refuses():
    dice, refused = random.Random(1), 0
    for _ in range(1500):
        data = copy.deepcopy(dice.choice(EXAMPLES))
        holder = dice.choice([one for one in holders(data) if one])
        key = dice.choice([*holder, "other"] if isinstance(holder, dict) else range(len(holder)))
        holder[key] = dice.choice(ODD)
        if dice.random() < 0.2:
            del holder[key]
        is_valid = schemas.validator("config").is_valid(data)
        assert (not schemas.problems("config", data)) == is_valid, data
        refused += not is_valid
    assert refused > 500

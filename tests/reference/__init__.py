import json
from pathlib import Path


def rows(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text().splitlines()]

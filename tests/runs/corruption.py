"""Seeded damage to model files. `main` loads and uses each damaged file and counts the outcomes."""

import io
import json
import random
import sys
import warnings
import zipfile
from collections import Counter
from pathlib import Path

from automl_ens import AutoEnsemble
from tests.stored.make import FOLDER, read_table

ODD_VALUES = [None, True, "", "x", [], [[]], {}, -1, 0, 1, 255, 2**20, 2**31, 2**64, 0.5, float("nan")]
DTYPES = ["<u4", "<i4", ">u4", "<f4", "<i8", "<f8", "|u1", "|b1", "<U1", "|O", "<M8[s]"]


def unzipped(path):
    with zipfile.ZipFile(path) as file:
        return json.loads(file.read("content.json")), bytearray(file.read("arrays.bin"))


def zipped(document, arrays):
    """With valid checksums."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr("content.json", json.dumps(document))
        file.writestr("arrays.bin", arrays)
    return buffer.getvalue()


def places(node):
    """Each container in a document, with each of its keys."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def damage_the_zip(path, chance):
    content = bytearray(path.read_bytes())
    content[chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    return content if chance.random() < 0.7 else content[: chance.randrange(len(content))]


def damage_the_json(path, chance):
    document, arrays = unzipped(path)
    every = [(node, key) for node, key in places(document["content"]["model"]) if isinstance(node, dict)]
    node, key = chance.choice(every)
    alike = [other[key] for other, name in every if name == key]
    nearby = [node[key] + step for step in (-16, -1, 1, 16)] if isinstance(node[key], int) else alike
    choices = chance.choice([DTYPES if key == "dtype" else ODD_VALUES, alike, nearby])
    node[key] = json.loads(json.dumps(chance.choice(choices)))
    return zipped(document, arrays)


def damage_an_array(path, chance):
    """Mostly one of whole numbers, as those are what points into others."""
    document, arrays = unzipped(path)
    found = [node for node, key in places(document["content"]["model"]) if key == "dtype"]
    (array,) = chance.choices(found, [5 if node["dtype"][1] in "iu" else 1 for node in found])
    at = array["offset"] + chance.randrange(1 + 4 * (array["shape"] or [0])[0])
    arrays[at : at + 1] = [chance.choice([0, 1, 127, 128, 255, chance.randrange(256)])]
    return zipped(document, arrays)


def outcome(path, rows):
    try:
        model = AutoEnsemble.load(path)
    except ValueError:
        return "refused"
    try:
        model.predict(rows)
        if model.task_ == "regression":
            model.predict_interval(rows)
    except Exception:
        return "raised at predict"
    return "predicted"


def main(count, folder):
    warnings.simplefilter("ignore")
    rows, damaged, outcomes = read_table().head(70), Path(folder, "damaged.aens"), Counter()
    originals = [FOLDER / f"{name}.aens" for name in ("regression", "regression", "binary", "rare_class")]
    for seed in range(count):
        chance = random.Random(seed)
        damage = chance.choice([damage_the_zip, damage_the_json, damage_the_json, damage_an_array])
        damaged.write_bytes(damage(chance.choice(originals), chance))
        outcomes[f"{damage.__name__}: {outcome(damaged, rows)}"] += 1
    print(json.dumps(dict(sorted(outcomes.items()))))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])

"""Arrays boiled down to a few numbers, and the JSON files that keep them."""

import json
import re
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
PINNED = HERE / "pinned"
_KEPT_WHOLE = 12


def summary(values):
    """A small array whole. Of a large one its RMS, its mean, and three sums with uneven weights."""
    array = np.asarray(values, float)
    numbers = array.ravel()
    if numbers.size > _KEPT_WHOLE:
        known = np.where(np.isnan(numbers), -1.0, numbers)
        signs = np.cos(np.outer([1, 2, 3], np.arange(known.size) ** 2 % 10007))
        numbers = [np.sqrt(np.mean(known**2)), known.mean(), *(signs @ known / np.sqrt(known.size))]
    shape = "x".join(map(str, array.shape))
    return [shape, *(float(f"{number:.9g}") if np.isfinite(number) else None for number in numbers)]


def distance(old, new):
    """Between two summaries, as a share of the old one's largest number."""
    if old is None or new is None or old[0] != new[0]:
        return np.inf
    old, new = np.array(old[1:], float), np.array(new[1:], float)
    if (np.isnan(old) != np.isnan(new)).any():
        return np.inf
    old, new = np.nan_to_num(old), np.nan_to_num(new)
    return float(abs(new - old).max(initial=0) / (abs(old).max(initial=0) or 1.0))


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path, data):
    """With each summary on one line."""
    text = json.dumps(data, indent=1, ensure_ascii=False)
    text = re.sub(r"\[\n[^][{}]*\]", lambda found: json.dumps(json.loads(found[0]), ensure_ascii=False), text)
    path.write_text(text + "\n", encoding="utf-8")

"""Seeded ways to damage a file: blindly, or knowing its syntax. Each takes bytes and a `random.Random`."""

import json
import re
from copy import deepcopy

NUMBERS = ["0", "-1", "1", "2", "0.5", "-0.0", "1e-320", "65535", "99999", "1e9", "4294967296", "1e30", "1e308"]
NUMBERS += ["-1e308", "1e999", "9" * 30, "9" * 5000, "nan", "inf", "NaN", "Infinity", "1,5", "0x10", "\u0663", ""]
TEXTS = ["", " ", "\0", "\x1b[2J", "\ud800", "<b>{{7*7}}", "=1+1", "../../x", "/", "nan", "inf", "é" * 300, "release"]
VALUES = [None, True, False, [], {}, [[]], [None], {"": {}}, 0, -1, 1, 2, 0.5, 1e-320, 65535, 10**9, 2**32, 2**64]
VALUES += [1e30, 1e308, -1e308, float("nan"), float("inf"), *TEXTS]
DEEP = "\N{SNOWMAN}"  # stands for nesting that Python's own writer would refuse


def blindly(data, random):
    at = random.randrange(min(len(data), random.choice([64, 512, len(data)])) or 1)
    length = random.choice([1, 2, 4, 16, 600])
    match random.randrange(8):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[at + length :]
        case 2:
            return data[:at] + random.randbytes(length) + data[at:]
        case 3:
            return data[:at] + data[at : at + length] + data[at:]
        case 4:
            return data[:at] + random.choice([b"\0", b"\xff", b"\x7f"]) * length + data[at + length :]
        case 5:
            return data[:at].ljust(len(data), b"\0")
    return data[:at] + bytes(byte ^ 1 << random.randrange(8) for byte in data[at : at + 1]) + data[at + 1 :]


def as_text(data, random):
    """A number, a word or a line is changed."""
    text = data.decode()
    pattern, choices = random.choice(
        [
            (r"-?\d[\d.]*", NUMBERS),
            (r"-?\d[\d.]*", NUMBERS),
            (r"[A-Za-z_]+", [*TEXTS, *NUMBERS, *re.findall(r"[A-Za-z_]+", text)]),
            (r'"[^"\n]*"|\[[^\[\n]*\]', ["true", "[]", "{}", "[[1]]", "1979-05-27", "[" * 5000, "<a>" * 5000]),
            (r".*\n", ["", "\n", *text.splitlines(keepends=True)]),
        ]
    )
    if not (places := list(re.finditer(pattern, text))):
        return blindly(data, random)
    start, end = random.choice(places).span()
    return (text[:start] + random.choice(choices) + text[end:]).encode(errors="surrogatepass")


def as_json(data, random):
    """A value is dropped, doubled, broken, or replaced by another of the file's or by an awkward one."""
    root = json.loads(data)
    places = list(_places(root))
    (holder, key), (other, other_key) = random.choice(places), random.choice(places)
    match random.randrange(8), holder[key]:
        case 0, _:
            del holder[key]
        case 1, _:
            holder[key] = deepcopy(other[other_key])
        case 2, list(items):
            holder[key] = items * 2
        case 2 | 3, str(text):  # RLE among them
            holder[key] = blindly(text.encode(), random).decode("latin-1")
        case 3 | 4 | 5, int() | float():
            holder[key] = random.choice([value for value in VALUES if isinstance(value, int | float)])
        case _:
            holder[key] = random.choice([*VALUES, DEEP, DEEP])
    return json.dumps(root).replace(json.dumps(DEEP), "[" * 5000 + "]" * 5000).encode()


def damaged(name, data, random):
    if name.endswith(".json"):
        return random.choice([blindly, as_text, as_json, as_json, as_json])(data, random)
    is_text = name.endswith((".txt", ".csv", ".toml", ".xml", ".yaml", ".jsonl"))
    return (random.choice([blindly, as_text, as_text]) if is_text else blindly)(data, random)


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])

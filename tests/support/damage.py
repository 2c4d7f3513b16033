"""Seeded damage to the bytes of a file, or to one value of a JSON document."""

import copy
import re

ODD_WORDS = [b"", b"-1", b"0", b"7", b"0.5", b"1e999", b"nan", b"x", b"4294967295", b"9" * 30, b"/", b"\n"]
ODD_VALUES = [None, -1, 0, 1, 7, 0.5, 1e308, 2**31, 10**30, float("nan"), True, "", "x", [], [0], [[]], {}]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(len(data) or 1)
        word = chance.choice([*re.finditer(rb"[-\d.]+", bytes(data))] or [re.match(b"", b"")]).span()
        start, end, new = chance.choice(
            [
                (at, len(data), b""),
                (at, at + 1, chance.randbytes(1)),
                (at, at + 4, b"\xff\xff\xff\x7f"),
                (at, at + chance.randrange(30), b""),
                (at, at, data[chance.randrange(len(data) or 1) :][:40]),
                *[(*word, chance.choice(ODD_WORDS))] * 3,
            ]
        )
        data[start:end] = new
    return bytes(data)


def _slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _slots(value[key])


def with_an_odd_value(document, chance):
    document = copy.deepcopy(document)
    holder, key = chance.choice(list(_slots(document)))
    holder[key] = chance.choice(ODD_VALUES)
    return document

"""The SQL types, each with its edge values and a source of ordinary ones, as input text."""

import datetime
import json
import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from fuzz import strings

Draw = Callable[[Random], str]


@dataclass(frozen=True)
class Values:
    edges: Sequence[str]
    ordinary: Draw

    def draw(self, random: Random, edge_share: float) -> str:
        return random.choice(self.edges) if random.random() < edge_share else self.ordinary(random)


def quote(value: str | None) -> str:
    return "NULL" if value is None else "'" + value.replace("'", "''") + "'"


def one_of(choices: Sequence[str]) -> Values:
    return Values(choices, lambda random: random.choice(choices))


def integers(bits: int) -> Values:
    limit = 2 ** (bits - 1)
    # The roots of the limits, the limits of narrower integers, and the last exact floats.
    marks = [0, 181, 46340, 3037000499, *(2**n for n in (5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63))]
    near = {sign * mark + step for mark in marks for sign in (-1, 1) for step in (-1, 0, 1)}

    def ordinary(random: Random) -> str:
        size = 2 ** random.choice([2, 3, 4, 7, random.randrange(1, bits)])
        return str(random.randrange(-size // 2, size))

    return Values([str(n) for n in sorted(near) if -limit <= n < limit], ordinary)


def floats(extremes: str, max_exponent: int) -> Values:
    halves = [0.5, 1.5, 2.5, 32767.5, 32768.5, 2147483647.5, 2147483648.5]
    angles = [30, 45, 60, 90, 180, 270, 360, math.pi / 2, math.pi]
    marks = [1, 2, 10, 0.1, 1e-8, 1e15, 2**24, 2**31, 2**53, 2**63, 709.782712893384, 745.13]
    near = [
        repr(math.nextafter(mark, toward))
        for mark in halves + angles + marks
        for toward in (0, mark, mark, math.inf)
    ]
    sizes = [*near, *3 * ["0", "0", "Infinity", *extremes.split()]]

    def ordinary(random: Random) -> str:
        value = random.uniform(-1, 1.5)
        wide = 10.0 ** random.randint(-max_exponent, max_exponent)
        scaled = [value, value * 400, value * 10.0 ** random.randint(-9, 20), value * wide]
        return repr(random.choice([*scaled, round(value * 100, 2), round(value * 20) / 2]))

    return Values([*8 * ["NaN"], *sizes, *(f"-{size}" for size in sizes)], ordinary)


def _decimal(random: Random, whole_digits: int, places: int) -> str:
    whole = random.randrange(10 ** min(whole_digits, random.choice([1, 2, 4, whole_digits])))
    fraction = "".join(random.choices(random.choice(["0123456789", "05", "049"]), k=places))
    return f"{random.choice(['', '', '-'])}{whole}.{fraction}"


def decimals(precision: int, scale: int) -> Values:
    largest = "9" * (precision - scale) + "." + "9" * scale
    sizes = [largest, f"1e{-scale}", f"1e{precision - scale - 1}", "0.45", "0.05"]
    return Values(
        ["NaN", "0", *sizes, *(f"-{size}" for size in sizes)],
        lambda random: _decimal(random, precision - scale, random.randint(0, scale)),
    )


def _numerics() -> Values:
    sizes = "0 0.000 1 1.0 1.00 0.5 1.5 2.5 0.05 9999 10000 0.9999 0.0001 0.00001 32767.5".split()
    sizes += "2147483647.5 9223372036854775807 9223372036854775807.5 9223372036854775808".split()
    sizes += "Infinity 1e-18 1e-19 1e-37 1e-38 1e18 1e35 1e36 1e38 1e400 1e-400".split()
    sizes += ["9" * 18, "9" * 36, "0." + "9" * 18, "0." + "9" * 36, str(2**127), str(2**64)]

    def ordinary(random: Random) -> str:
        places = random.choice([0, 1, 2, 2, 4, random.randint(0, 20)])
        return _decimal(random, random.randint(1, 20), places)

    return Values(["NaN", *sizes, *(f"-{size}" for size in sizes)], ordinary)


ZONES = """UTC America/New_York Europe/London Australia/Lord_Howe America/Sao_Paulo Pacific/Apia
    Asia/Kathmandu America/Havana Africa/Casablanca Europe/Dublin <+0330>-3:30""".split()

# Days on which one of ZONES changes its clocks, and turns of the calendar.
_DAYS = """2024-03-10 2024-11-03 2024-03-31 2024-10-27 2024-04-06 2024-04-07 2024-10-05 2024-10-06
    2017-10-15 2018-02-18 2011-12-29 2011-12-30 2011-12-31 1985-12-31 1883-11-18 2038-03-14
    2100-03-14 2500-11-07 2024-02-29 2023-01-31 1900-02-28 2000-01-01 1999-12-31 2001-01-01
    1970-01-01 2021-01-03 2024-12-30 1582-10-10 0001-01-02 9999-12-30""".split()


def _day(random: Random) -> str:
    if random.random() < 0.5:
        return random.choice(_DAYS)
    first, last = random.choice([(738_000, 740_000), (680_000, 780_000), (1, 3_652_000)])
    return datetime.date.fromordinal(random.randint(first, last)).isoformat()


def _time(random: Random) -> str:
    hour = random.choice([random.randrange(8), random.randrange(24), 23, 0])
    anywhere = f"{random.randrange(60):02}:{random.randrange(60):02}.{random.randrange(10**6):06}"
    rest = ["00:00", "00:00", "30:00", "59:59.999999", "29:59.999999", "00:00.000001", anywhere]
    return f"{hour:02}:{random.choice(rest)}"


def _era(random: Random, day: str) -> str:
    return " BC" if day < "1800" and "02-29" not in day and random.random() < 0.5 else ""


def _date(random: Random) -> str:
    day = _day(random)
    return day + _era(random, day)


def _timestamps(offset: str) -> Values:
    def ordinary(random: Random) -> str:
        day = _day(random)
        return f"{day} {_time(random)}{offset}{_era(random, day)}"

    limits = ["4714-11-24 00:00{} BC", "4714-11-25 00:00{} BC", "294276-12-31 23:59:59.999999{}"]
    limits += ["294276-12-30 12:00{}", "0001-12-31 23:59:59.999999{} BC", "0001-01-01 00:00{}"]
    changes = [f"{day} {hour:02}:00{{}}" for day in _DAYS[:4] for hour in (1, 2, 6, 7)]
    edges = ["infinity", "-infinity", "2000-01-01 00:00{}", *limits]
    return Values([edge.format(offset) for edge in 2 * edges + changes], ordinary)


def _interval(random: Random) -> str:
    units = ["years", "months", "days", "hours", "minutes", "seconds", "microseconds"]
    chosen = random.sample(units, random.choice([1, 1, 2, 3]))
    return " ".join(f"{random.randint(-15, 40):+} {unit}" for unit in chosen)


JSON_KEYS = ["a", "b", "n", "é", "", "0"]


def json_scalar(random: Random) -> str:
    numbers = "0 1 1.0 1.50 -2.5 0.5 -0.4 32768 2147483647.5 1e19 1e-20 1e39 1e-400".split()
    texts = ["", "a", "b", "é", "1", " 1", "+1", "1.5", "1e2", "-0", ".5", "NaN", "t", "no", '"\n']
    quoted = json.dumps(random.choice(texts))
    whole = str(random.randint(-99, 999))
    return random.choice([random.choice(numbers), whole, whole, quoted, "true", "false", "null"])


def json_object(random: Random, member: Draw, size: int) -> str:
    pairs = (f'"{key}": {member(random)}' for key in random.sample(JSON_KEYS, size))
    return "{" + ", ".join(pairs) + "}"


def _json(random: Random, depth: int = 0) -> str:
    def member(random: Random) -> str:
        return (
            json_scalar(random) if random.random() < 0.7 + depth / 7 else _json(random, depth + 1)
        )

    if random.random() < 0.25:
        return "[" + ", ".join(member(random) for _ in range(random.randrange(4))) + "]"
    return json_object(random, member, random.randrange(len(JSON_KEYS)))


_TEXT = Values(strings.EDGES, strings.word)

VALUES = {
    "bool": one_of(["true", "false"]),
    "int2": integers(16),
    "int4": integers(32),
    "int8": integers(64),
    "float4": floats("1e-45 1.1754942e-38 1.1754944e-38 3.4028235e38 1.8446744e19", 30),
    "float8": floats(
        "5e-324 2.225073858507201e-308 2.2250738585072014e-308 1.7976931348623157e308 1e-162 "
        "1.3407807929942597e154 3.4028235677973366e38 7.006492321624085e-46",
        300,
    ),
    "numeric": _numerics(),
    "text": _TEXT,
    "bpchar": _TEXT,
    "date": Values(
        ["infinity", "-infinity", "4714-11-24 BC", "294276-12-31", "294277-01-01", "5874897-12-31"],
        _date,
    ),
    "time": Values(["00:00", "24:00", "23:59:59.999999", "12:00"], _time),
    "timestamp": _timestamps(""),
    "timestamptz": _timestamps("+00"),
    "interval": Values(
        """0, 1 day, 24 hours, 1 month, 30 days, -1 month, 1 year, 360 days, 1 month -30 days,
        1 microsecond, -1 microsecond, 2147483647 days, -2147483648 days, 2147483647 months,
        -2147483648 months, 9223372036854775807 microseconds, 292000 years""".split(","),
        _interval,
    ),
    "jsonb": Values(["null", "{}", "[]", '"a"', "1", "1.0", "true", '["a", "b"]', "[[]]"], _json),
    "uuid": Values(
        [str(uuid.UUID(int=n)) for n in (0, 1, 2**63, 2**64 - 1, 2**64, 2**127, 2**128 - 1)],
        lambda random: str(uuid.UUID(int=random.getrandbits(128))),
    ),
    "mood": one_of(["sad", "glum", "fine", "happy"]),
}

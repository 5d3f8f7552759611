"""What expressions are made of.

In a template, {int4} is any expression of that type, {=int4} a constant or parameter, {int4[]} an
array of constants, and {@name} a piece of SQL from FRAGMENTS.
"""

from collections import defaultdict
from collections.abc import Sequence
from random import Random

from fuzz import strings
from fuzz.values import JSON_KEYS, VALUES, ZONES, Draw, json_object, json_scalar, quote

INTEGERS = ["int2", "int4", "int8"]
FLOATS = ["float4", "float8"]
NUMBERS = [*INTEGERS, *FLOATS, "numeric"]
TIMESTAMPS = ["timestamp", "timestamptz"]
MOMENTS = ["date", *TIMESTAMPS]
ORDERED = [type for type in VALUES if type != "jsonb"]


def _any(choices: Sequence[object]) -> Draw:
    return lambda random: str(random.choice(choices))


def _quoted(draw: Draw) -> Draw:
    return lambda random: quote(draw(random))


def _keys(random: Random) -> str:
    keys = random.choices([*JSON_KEYS, "1", "-1"], k=random.randint(1, 2))
    return f"ARRAY[{', '.join(map(quote, keys))}]"


def _like_pattern(random: Random) -> str:
    return strings.like_pattern(random, strings.word(random)) + "\\" * (random.random() < 0.05)


_CLOCK = "microseconds milliseconds second minute hour".split()
_CALENDAR = "day month quarter year decade century millennium".split()
_DATE_FIELDS = [*_CALENDAR, *"week dow isodow doy isoyear julian epoch".split()]

FRAGMENTS: dict[str, Draw] = {
    "compare": _any(["=", "<>", "<", "<=", ">", ">="]),
    "equal": _any(["=", "<>"]),
    "not": _any(["", "NOT"]),
    "small": _any([f"({n})" for n in (-3, -1, 0, 1, 1, 2, 2, 3, 5, 9, 17)]),
    "length": _any([1, 2, 5, 17]),
    "decimal": _any("0.5 1.0 2.50 0.01 0.075 1.0001 3 100 7.000001 1e10".split()),
    "typmod": _any(["5,0", "6,2", "12,4", "18,9", "18,18", "30,3", "40,20", "4,-2", "3,5"]),
    "short": _quoted(strings.short_word),
    "like": _quoted(_like_pattern),
    "regex": _quoted(lambda random: strings.regular_expression(random, strings.word(random))),
    "matches": _any(["~", "~*", "!~", "!~*"]),
    "flags": _quoted(_any(["i", "n", "c", "q", "x", "ip"])),
    "similar": _quoted(strings.similar_pattern),
    "zone": _quoted(_any([*ZONES, "EST", "MSK", "UTC+3"])),
    "offset": _quoted(_any(["05:45", "-08:00", "00:00:01.5", "1 day"])),
    "stride": _quoted(_any(["15 minutes", "1 day", "7 days", "1 microsecond", "36 hours", "0"])),
    "unit": _quoted(_any([*_CLOCK, *_CALENDAR, "week"])),
    "date_field": _quoted(_any(_DATE_FIELDS)),
    "time_field": _quoted(_any([*_CLOCK, "epoch"])),
    "interval_field": _quoted(_any([*_CLOCK, *_CALENDAR, "epoch"])),
    "timestamp_field": _quoted(_any(_CLOCK + _DATE_FIELDS)),
    "timestamptz_field": _quoted(
        _any([*_CLOCK, *_DATE_FIELDS, "timezone", "timezone_hour", "timezone_minute"])
    ),
    "key": _quoted(_any(JSON_KEYS)),
    "keys": _keys,
    "scalar": _quoted(json_scalar),
    "object": _quoted(lambda random: json_object(random, json_scalar, random.choice([0, 1, 1, 2]))),
}

# By result type, in groups that are equally likely.
TEMPLATES: dict[str, list[Sequence[str]]] = defaultdict(list)


def _add(type: str, *templates: str) -> None:
    TEMPLATES[type].append(templates)


def _calls(names: str, arguments: str) -> list[str]:
    return [f"{name}({arguments})" for name in names.split()]


def _operators(left: str, names: str, right: str) -> list[str]:
    return [f"{{{left}}} {name} {{{right}}}" for name in names.split()]


def _for_types(types: Sequence[str], *templates: str) -> list[str]:
    return [
        template.replace("{T", "{" + t).replace("{=T", "{=" + t)
        for t in types
        for template in templates
    ]


def _add_forms() -> None:
    for type in ORDERED:
        choices = _for_types(
            [type],
            "CASE WHEN {bool} THEN {T} ELSE {T} END",
            "CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END",
            "CASE {int2} WHEN {@small} THEN {T} WHEN {int4} THEN {T} ELSE {T} END",
            "CASE {text} WHEN {=text} THEN NULL ELSE {T} END",
            "COALESCE({T}, {T}, {T})",
            *_calls("COALESCE NULLIF GREATEST LEAST", "{T}, {T}"),
        )
        _add(type, *choices)
    _add(
        "bool", "{bool} AND {bool}", "{bool} OR {bool}", "NOT {bool}", "{bool} OR {bool} OR {bool}"
    )
    tests = [f"{{bool}} IS {{@not}} {value}" for value in ("TRUE", "FALSE", "UNKNOWN")]
    _add("bool", *3 * tests, *_for_types(list(VALUES), "{T} IS {@not} NULL"), "{int4}::bool")
    _add("bool", *_for_types(ORDERED, "{T} {@compare} {T}", "{T} {@compare} {=T}"))
    _add(
        "bool",
        *_for_types(ORDERED, "{T} IS {@not} DISTINCT FROM {T}", "{T} {@not} BETWEEN {T} AND {T}"),
        *_for_types(ORDERED, "({int2}, {T}) {@compare} ({int4}, {T})"),
        *_for_types(ORDERED, "({T}, {bool}) {@compare} ({=T}, {bool})"),
    )
    lists = ["{T} {@not} IN ({=T}, {=T}, {T})", "{T} = ANY ({T[]})", "{T} <> ALL ({T[]})"]
    lists += ["{T} {@compare} ANY ({T[]})", "{T} {@compare} ALL ({T[]})"]
    _add("bool", *_for_types(ORDERED, *lists, "{T} = {=T} OR {T} = {=T}"))
    for kin in (NUMBERS, MOMENTS):
        mixed = [f"{{T}} {{@compare}} {{{kind}{other}}}" for other in kin for kind in ("", "=")]
        _add("bool", *_for_types(kin, *mixed, *(f"{{T}} = ANY ({{{other}[]}})" for other in kin)))


def _add_numbers() -> None:
    for rank, type in enumerate(INTEGERS):
        _add(type, *_operators(type, "+ - * / %", type), f"mod({{{type}}}, {{{type}}})")
        _add(
            type,
            *_for_types([type], "-{T}", "+{T}", "@{T}", "abs({T})", "~{T}", "{T} >> {@small}"),
            *_operators(type, "& | #", type),
            *_operators(type, "<< >>", "int4"),
            *(t for other in INTEGERS[:rank] for t in _operators(type, "+ - * /", other)),
            *(t for other in INTEGERS[:rank] for t in _operators(other, "+ - * /", type)),
        )
    for type in NUMBERS:
        casts = [f"{{{other}}}::{type}" for other in NUMBERS if other != type]
        of_json = [f"({{jsonb}} {arrow} {{@key}})::{type}" for arrow in ("->", "->>")]
        _add(type, *2 * casts, *of_json)
    for type in FLOATS:
        signs = _for_types([type], "-{T}", "+{T}", "@{T}", "abs({T})")
        _add(type, *2 * _operators(type, "+ - * /", type), *signs)
    _add(
        "float8",
        *_operators("float4", "+ - * /", "float8"),
        *_operators("float8", "+ - * /", "float4"),
        *_calls("sqrt radians degrees round trunc floor ceil ceiling sign", "{float8}"),
    )
    _add("float8", *_calls("sin cos tan cot asin acos atan sind cosd tand cotd", "{float8}"))
    _add(
        "float8",
        *_calls("exp ln log cbrt asind acosd atand sinh cosh tanh asinh acosh atanh", "{float8}"),
        *_calls("power atan2 atan2d", "{float8}, {float8}"),
        *["{float8} ^ 2", "{float8} ^ {@small}", "{float8} ^ {@decimal}"],
    )
    _add("numeric", *_operators("numeric", "+ - * / %", "numeric"), "div({numeric}, {numeric})")
    _add(
        "numeric",
        *_operators("numeric", "+ - * / %", "@decimal"),
        *_operators("int4", "+ * /", "@decimal"),
        *["{numeric} * {int2}", "{int8} / {numeric}", "mod({numeric}, {numeric})"],
    )
    _add(
        "numeric",
        *_calls("- + abs sign round trunc floor ceil ceiling", "{numeric}"),
        *_calls("round trunc", "{numeric}, {@small}"),
        *_calls("round trunc", "{numeric}, {int4}"),
        *_calls("round trunc", "{numeric} / {numeric}, {@small}"),
        *_for_types(["numeric", "numeric", "float8", "int8"], "{T}::numeric({@typmod})"),
    )


def _add_text() -> None:
    _add("text", "lower({text})", "upper({text})", "{bpchar}::text", "{text}::varchar({@length})")
    for count in ("{@small}", "{int4}"):
        _add(
            "text",
            *_calls("left right substr substring", f"{{text}}, {count}"),
            *_calls("substr substring", f"{{text}}, {count}, {count}"),
            f"split_part({{text}}, {{@short}}, {count})",
        )
    trims = "ltrim rtrim btrim"
    _add(
        "text",
        *(t for rest in ("", ", {@short}", ", {text}") for t in _calls(trims, "{text}" + rest)),
    )
    _add("bpchar", "{text}::char({@length})", "{text}::bpchar")
    _add(
        "int4",
        *_for_types(["text", "bpchar"], *_calls("length char_length octet_length", "{T}")),
        *[
            "ascii({text})",
            "strpos({text}, {@short})",
            "position({text} IN {text})",
            "{bool}::int4",
        ],
    )
    _add(
        "bool",
        *_for_types(
            ["text", "text", "bpchar"], "{T} {@not} LIKE {@like}", "{T} {@not} ILIKE {@like}"
        ),
        *_operators("text", "LIKE ILIKE ^@ ~<~ ~>=~", "text"),
        *_operators("bpchar", "~<=~ ~>~", "bpchar"),
        *["{text} LIKE {@like} ESCAPE 'b'", "starts_with({text}, {@short})"],
    )
    _add(
        "bool",
        *_for_types(["text", "text", "bpchar"], "{T} {@matches} {@regex}"),
        *["{text} {@not} SIMILAR TO {@similar}", "regexp_like({text}, {@regex}, {@flags})"],
    )


def _add_times() -> None:
    _add("date", "{date} + {int4}", "{date} - {int4}", "{int2} + {date}")
    _add("date", "{timestamp}::date", "{timestamptz}::date")
    _add("time", *_operators("time", "+ -", "interval"), *_for_types(TIMESTAMPS, "{T}::time"))
    for type, other in (TIMESTAMPS, TIMESTAMPS[::-1]):
        _add(type, *_operators(type, "+ -", "interval"), *_operators(type, "+ -", "=interval"))
        bins = f"date_bin({{@stride}}, {{{type}}}, {{={type}}})"
        _add(type, *_for_types([type], *3 * ["date_trunc({@unit}, {T})"]), bins)
        zones = 2 * ["{T} AT TIME ZONE {@zone}"] + ["{T} AT TIME ZONE INTERVAL {@offset}"]
        _add(type, *_for_types([other], *zones), *_for_types([other, "date"], "{T}::" + type))
    _add("timestamp", *_operators("date", "+ -", "interval"), "{date} + {time}")
    _add("timestamptz", "date_trunc({@unit}, {timestamptz}, {@zone})", "to_timestamp({float8})")
    _add("interval", *_for_types([*TIMESTAMPS, "time"], "{T} - {T}"), "{time}::interval")
    _add(
        "interval",
        *_operators("interval", "+ -", "interval"),
        *["-{interval}", "{int4} * {=interval}", "{interval} * {float8}"],
    )
    _add("int4", "{date} - {date}")
    _add("bool", *_for_types(MOMENTS, "isfinite({T})"), "({jsonb} ->> {@key})::bool")
    sources = [(f"{{@{type}_field}}", f"{{{type}}}") for type in (*MOMENTS, "time", "interval")]
    _add("numeric", *(f"extract({field} FROM {source})" for field, source in sources))
    _add("float8", *(f"date_part({field}, {source})" for field, source in sources))


def _add_json() -> None:
    _add("jsonb", "{jsonb} -> {@key}", "{jsonb} -> {@small}", "{jsonb} #> {@keys}")
    fields = ["{jsonb} ->> {@key}", "{jsonb} ->> {@small}", "{jsonb} #>> {@keys}"]
    _add("text", *fields, "jsonb_typeof({jsonb})")
    _add(
        "bool",
        *["{jsonb} ? {@key}", "{jsonb} ?| {@keys}", "{jsonb} ?& {@keys}", "{jsonb} @> {@object}"],
        *["{@object} <@ {jsonb}", "{jsonb} {@equal} {jsonb}", "({jsonb} -> {@key})::bool"],
        "({jsonb} -> {@key}) {@equal} {@scalar}",
    )


_add_forms()
_add_numbers()
_add_text()
_add_times()
_add_json()

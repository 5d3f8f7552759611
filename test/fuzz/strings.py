"""Random strings, and patterns that have a fair chance of matching them."""

import re
from random import Random

# Characters of every length, patterns' own, and letters whose other case has another length or
# depends on the language or on its neighbours.
# ruff: noqa: RUF001
_ALPHABETS = ["ab", "abAB ", "abcxyzABIi019 ,-", "ab%_\\.' \n", "aAéÉñяЯ日本😀 ", "aiIßẞİıΣσςǅKſȺﬁ"]

EDGES = ["", "", " ", "  ", "a", "A", "a ", " a", "ab", "%", "_", "\\", "é", "e\u0301", "ß", "İ"]
EDGES += ["ΑΣ", "😀", "\U0010ffff", "\x7f", "\x01", "a\nb", "a,b,,c", "a" * 16, "a" * 127]


def word(random: Random) -> str:
    length = random.choice([random.randint(1, 4), random.randint(1, 18), random.randint(1, 70)])
    return "".join(random.choices(random.choice(_ALPHABETS), k=length))


def short_word(random: Random) -> str:
    return word(random)[: random.randint(0, 3)]


def toasted(random: Random) -> str:
    """Long enough to be compressed, moved out of line, or both."""
    if random.random() < 0.5:
        return (word(random) * 3000)[:3000]
    return "".join(random.choices(random.choice(_ALPHABETS), k=5000))


def like_pattern(random: Random, model: str) -> str:
    def loosen(character: str) -> str:
        exact = re.sub(r"([%_\\])", r"\\\1", character)
        other_case = exact.swapcase()
        return random.choices([exact, "_", "%", other_case, f"\\{character}"], [16, 2, 3, 1, 1])[0]

    start = random.choice([0, random.randint(0, len(model))])
    end = start + random.randint(0, 8)
    middle = "".join(map(loosen, model[start:end]))
    return "%" * (start > 0) + middle + "%" * (end < len(model))


_CLASSES = r". \w \W \d \s \S [a-c] [^a] [^a-zé] [[:alpha:]] [[:upper:]] [[:lower:]] [à-я]".split()
_CONSTRAINTS = r"^ $ \m \M \y \Y \A \Z (?=a) (?!b) (?<=a) (.)\1".split()


def regular_expression(random: Random, model: str) -> str:
    def loosen(character: str) -> str:
        exact = re.escape(character)
        either = f"({exact}|{re.escape(short_word(random))})"
        atom = random.choice([exact, exact, exact.swapcase(), either, random.choice(_CLASSES)])
        count = random.choice([*8 * [""], "*", "+", "?", "{2}", "{0,3}", "*?"])
        return atom + count + (random.choice(_CONSTRAINTS) if random.random() < 0.06 else "")

    start = random.choice([0, random.randint(0, len(model))])
    options = random.choice([*8 * [""], "(?i)", "(?n)", "(?w)", "^", "^"])
    body = "".join(map(loosen, model[start : start + random.randint(1, 5)]))
    return options + body + random.choice(["", "", "", "$"])


def similar_pattern(random: Random) -> str:
    parts = ["a", "b", "A", "é", "%", "%", "_", "(a|b)", "[a-c]+", "a*", "\\%", ".", " ?"]
    return "".join(random.choices(parts, k=random.randint(1, 4))) + random.choice(["", "%"])

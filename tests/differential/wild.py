"""Makers of awkward arguments. Every public method of Wild without parameters can be named in a family's grammar."""

import random

from tests.harness.resp import Word

Command = tuple[bytes, ...]

# Every round starts with these keys, so that each family meets each wrong type.
SHARED_KEYS = {
    "shared:string": ("SET", "text"),
    "shared:number": ("SET", 10),
    "shared:list": ("RPUSH", "a", "b", 1),
    "shared:hash": ("HSET", "a", 1, "b", "x"),
    "shared:set": ("SADD", "a", "b", 1),
    "shared:zset": ("ZADD", 1, "a", 2, "b"),
    "shared:stream": ("XADD", "1-1", "a", 1),
}
OTHER_KEYS = (*SHARED_KEYS, "missing", "", b"\x00\xff\r\n", "long" * 80)
LIMITS = [sign * 2**bits + step for bits in (7, 8, 15, 16, 31, 32, 53, 63, 64) for sign in (1, -1) for step in (-1, 0)]
NOT_INTEGERS = ("", " 1", "1 ", "+1", "-0", "01", "1.0", "1e2", "0x10", "-", "abc", b"1\x00", "9" * 30)
FLOATS = (
    *("0", "-0", "0.1", "-0.1", "1.5", "3.0", ".5", "5.", "+2.5", "1e3", "1E-5", "1e-7", "1e15", "1e17", "1e21"),
    *("inf", "+inf", "-inf", "Infinity", "1.7976931348623157e308", "-1.7976931348623157e308", "5e-324", "0x1p4"),
    *("9007199254740993", "0.30000000000000004", "123456789.123456789"),
)
NOT_FLOATS = ("", "nan", "-nan", " 1", "1 ", "1e", "1e400", "1e-400", "1e5000", "1,5", "--1", "abc", b"1.5\x00")
ODD_TEXT = ("", " ", b"\x00", b"a\x00b", b"\xff\xfe", "\r\n", "a b", "\"'\\", "héllo", "%s{}", "*", "-1")
LENGTHS = (11, 12, 20, 31, 32, 44, 45, 63, 64, 65, 127, 128, 255, 256, 1000, 4096, 8193)
SIZES = (5, 20, 63, 65, 127, 128, 129, 300, 511, 512, 513, 2500)
PATTERNS = (
    *("*", "*", "m*", "*1*", "?", "??", "*:[0-3]", "[^m]*", "[a-c]", "[c-a]*", "m?", "\\*", "*[", "[]", "[^]", "*\\"),
    *("", "shared:*", "**a**", "[a-]*", "[\\]a]", b"*\x00*", b"[\x80-\xff]*", "M*"),
)
STRAY_WORDS = ("NX", "XX", "GT", "LT", "COUNT", "LIMIT", "WITHSCORES", "FIELDS", "MATCH", "EX", "GET", "BOGUS")


class Together(tuple):
    """Commands sent back to back and compared exactly, for exchanges such as WATCH, MULTI, ..., EXEC."""

    def __new__(cls, *commands):
        return super().__new__(cls, commands)


class Wild(random.Random):
    keys: tuple[Word, ...] = ()
    # Inside a `***` repeat: how many there will be, and whether all members are to be integers.
    bulk_size = 0
    bulk_integers = False

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def pick(self, *choices):
        return choices[int(self.random() * len(choices))]

    def between(self, low: int, high: int) -> int:
        return low + int(self.random() * (high - low + 1))

    def key(self) -> Word:
        """Mostly one of the family's own few keys, sometimes one of another type or with an odd name."""
        return self.pick(*self.keys) if self.chance(0.9) else self.pick(*OTHER_KEYS)

    def small(self) -> int:
        return self.between(0, 9)

    def extreme(self) -> Word:
        """An integer at some limit, or something that only looks like an integer."""
        return self.pick(*LIMITS) if self.chance(0.65) else self.pick(*NOT_INTEGERS)

    def integer(self) -> Word:
        return self.between(-20, 20) if self.chance(0.75) else self.extreme()

    def index(self) -> Word:
        """A position from either end."""
        reach = self.pick(2, 5, 5, 20, 150, 700)
        return self.between(-reach, reach) if self.chance(0.92) else self.extreme()

    def count(self) -> Word:
        return self.pick(0, 1, 1, 2, 2, 3, 5, 10, 100, 1000, -1, -3) if self.chance(0.92) else self.extreme()

    def number(self) -> Word:
        """A float, often equal to an earlier one."""
        if self.bulk_size or self.chance(0.7):
            reach = self.bulk_size or 8
            return self.between(-reach, reach) if self.chance(0.7) else round(self.uniform(-reach, reach), 3)
        return self.pick(*FLOATS) if self.chance(0.75) else self.pick(self.pick(*NOT_FLOATS), self.extreme())

    def text(self) -> bytes:
        """Bytes whose length is at the edge of some encoding."""
        length = self.pick(*LENGTHS)
        return self.randbytes(length) if self.chance(0.3) else self.pick(b"x", b"y") * length

    def member(self) -> Word:
        """A member or field name, from a pool small enough for it to come up again."""
        if self.bulk_size:
            number = self.between(0, 20 * self.bulk_size)
            return number if self.bulk_integers else f"m{number}"
        if self.chance(0.85):
            return self.pick("a", "b", "c", self.small(), self.small(), f"m{self.small()}", f"m{self.between(0, 999)}")
        return self.pick(self.pick(*ODD_TEXT), self.extreme(), self.between(0, 999), "x" * self.pick(63, 64, 65))

    def value(self) -> Word:
        if self.bulk_size or self.chance(0.5):
            return self.member()
        return self.pick(self.integer, self.integer, self.number, self.text)()

    def pattern(self) -> Word:
        return self.pick(*PATTERNS)

    def cursor(self) -> Word:
        return 0 if self.chance(0.9) else self.pick(7, 2**40, self.extreme())

    def db(self) -> Word:
        return self.pick(0, 0, 0, 0, 1, 1, 15) if self.chance(0.9) else self.pick(-1, 16, self.extreme())

    def duration(self) -> Word:
        """A time to live in any unit. The harness moves positive ones far enough away never to arrive."""
        return self.between(1, 1000) if self.chance(0.8) else self.pick(0, -1, 2**63 // 1000, self.extreme())

    def unix_seconds(self) -> Word:
        """A moment long past or far ahead."""
        return 5_000_000_000 + self.small() if self.chance(0.75) else self.pick(0, 1, -1, 10**9, self.extreme())

    def unix_millis(self) -> Word:
        ahead = 5_000_000_000_000 + self.pick(0, 1, 499, 500, 999, 1000, 5000)
        return ahead if self.chance(0.75) else self.pick(0, 1, -1, 10**12, 2**46, 2**48, self.extreme())

    def timeout(self) -> Word:
        """For blocking commands, which the harness runs where they cannot block."""
        return self.pick(0, 1, "0.01") if self.chance(0.85) else self.pick(-1, "-0.5", "1e100", self.number())


def mutate(wild: Wild, words: list[Word]) -> list[Word]:
    """Makes one mistake in a command, or lower-cases it."""
    words = list(words)
    here, there = wild.between(1, len(words)), wild.between(1, len(words))
    stray = wild.pick(wild.pick(*STRAY_WORDS), wild.extreme(), wild.pick(*ODD_TEXT), wild.pick(*words))
    match wild.pick("drop", "cut", "add", "replace", "swap", "repeat", "lower", "lower"):
        case "drop":
            del words[here : here + 1]
        case "cut":
            del words[here:]
        case "add":
            words.insert(here, stray)
        case "replace":
            words[here : here + 1] = [stray]
        case "swap" if max(here, there) < len(words):
            words[here], words[there] = words[there], words[here]
        case "repeat":
            words += words[here : here + 2]
        case _:
            words = [word.lower() if isinstance(word, str) else word for word in words]
    return words

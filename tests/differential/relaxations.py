"""Everything in which the two servers may differ. A command that is not named here must match byte for byte.

Three tables, each by command name:

  TAMERS  rewrite or drop a command whose outcome would depend on the clock, or that would take gigabytes
  PLANS   say what each server is sent, and which pairs of replies agree
  BLOCKING commands are sent inside MULTI, where they do not wait

Our server runs a batch first. What Redis is then sent may depend on our replies, which keeps the two in step after a
random draw. It may also hold probes, which learn how Redis encodes a key or what a draw could have returned.
"""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tests.differential.wild import Command
from tests.harness.resp import AGGREGATES, Reply

Replies = Sequence[Reply]
SCRATCH = b"differential:scratch"
BLOCKING = {
    *(b"BLPOP", b"BRPOP", b"BLMOVE", b"BLMPOP", b"BRPOPLPUSH", b"BZPOPMIN", b"BZPOPMAX", b"BZMPOP"),
    *(b"WAIT", b"WAITAOF"),
}
# Times are spread on a grid this wide, far wider than a round is long, so that no comparison is a close call.
GRID_MS = 1_000_000
GRID_SLOTS = 100_003
LONGEST_STRING = 1 << 20


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Round:
    """What the relaxations need to know about the commands since the last FLUSHALL."""

    start_ms: int = field(default_factory=now_ms)
    # The most that can have passed between the two servers running the same command.
    skew_ms: int = 0
    durations_used: int = 0
    # One server has replayed a log, which does not say when a stream's consumers were last seen.
    replayed: bool = False
    # Small sets that were filled from a large one, and so are in no particular order.
    shuffled_keys: set[bytes] = field(default_factory=set)


@dataclass
class Plan:
    ours: list[Command]
    agree: Callable[[Replies, Replies], bool]
    theirs: Callable[[Replies], list[Command]] | None = None
    probes: Sequence[Command] = ()
    same_events: bool = True
    # Gives the command that continues an iteration, if the reply leaves it unfinished.
    resume: Callable[[Reply], Command | None] | None = None
    # Set when `agree` takes notes, and so must see even replies that are identical.
    always_check: bool = False


TAMERS: dict[bytes, Callable[[list[bytes], Round], list[bytes] | None]] = {}
PLANS: dict[bytes, Callable[[Command, Round], Plan | None]] = {}


def register(table: dict, names: str):
    def decorate(function):
        table.update(dict.fromkeys(names.encode().split(), function))
        return function

    return decorate


def tame(command: Command, state: Round) -> Command | None:
    tamer = TAMERS.get(command[0].upper())
    words = tamer(list(command), state) if tamer else command
    return tuple(words) if words else None


def plan_for(command: Command, state: Round) -> Plan | None:
    planner = PLANS.get(command[0].upper())
    return planner(command, state) if planner else None


def may_block(command: Command) -> bool:
    name = command[0].upper()
    return name in BLOCKING or (name in (b"XREAD", b"XREADGROUP") and bool(after(command, b"BLOCK")))


def integer_at(words: Sequence[bytes], index: int) -> int | None:
    return int(words[index]) if index < len(words) and re.fullmatch(rb"0|-?[1-9]\d{0,19}", words[index]) else None


def after(words: Sequence[bytes], *options: bytes) -> list[int]:
    """The positions that follow any of these options."""
    return [index + 1 for index, word in enumerate(words) if index and word.upper() in options]


def leaves(reply: Reply) -> list[Reply]:
    return [leaf for item in reply.value for leaf in leaves(item)] if reply.kind in AGGREGATES else [reply]


def rows(reply: Reply, width: int) -> list[tuple[Reply, ...]]:
    flat = leaves(reply)
    return [tuple(flat[start : start + width]) for start in range(0, len(flat), width)]


def alike(ours: Reply, theirs: Reply, same_leaf: Callable[[Reply, Reply], bool] = lambda *_: True) -> bool:
    """The same types and lengths throughout, the same errors, and other leaves that are equal or pass `same_leaf`."""
    if ours == theirs:
        return True
    if ours.kind != theirs.kind or ours.kind == "-":
        return False
    if ours.kind not in AGGREGATES:
        return same_leaf(ours, theirs)
    pairs = zip(ours.value, theirs.value, strict=False)
    return len(ours.value) == len(theirs.value) and all(alike(a, b, same_leaf) for a, b in pairs)


def by_leaf(command: Command, same_leaf: Callable[[Reply, Reply], bool]) -> Plan:
    return Plan([command], lambda ours, theirs: alike(ours[0], theirs[0], same_leaf))


# Sizes that would exhaust the machine


@register(TAMERS, "SETRANGE SETBIT BITFIELD")
def drop_huge_strings(words, _):
    name = words[0].upper()
    units_per_byte = 1 if name == b"SETRANGE" else 8
    for index in [place + 1 for place in after(words, b"SET", b"INCRBY")] if name == b"BITFIELD" else [2]:
        word = b"".join(words[index : index + 1])
        offset = integer_at([word.removeprefix(b"#")], 0) or 0
        widest = 64 if word.startswith(b"#") else 1
        if offset * widest > LONGEST_STRING * units_per_byte and offset < units_per_byte << 29:
            return None
    return words


@register(TAMERS, "SRANDMEMBER HRANDFIELD ZRANDMEMBER")
def drop_endless_draws(words, _):
    refused = -(2**62) if len(words) > 3 else -(2**63)
    return None if refused < (integer_at(words, 2) or 0) < -5000 else words


# Times


def move_duration(words: list[bytes], index: int, unit_ms: int, state: Round) -> None:
    """Gives a time to live a slot of its own on the grid: it never arrives, and never ties with another."""
    duration_ms = (integer_at(words, index) or 0) * unit_ms
    if 0 < duration_ms < 2**63 - 2**42:
        state.durations_used += 1
        slot = 1 + state.durations_used * 7919 % (GRID_SLOTS - 1)
        words[index] = b"%d" % ((duration_ms - duration_ms % (GRID_SLOTS * GRID_MS) + slot * GRID_MS) // unit_ms)


@register(TAMERS, "EXPIRE PEXPIRE SETEX PSETEX HEXPIRE HPEXPIRE RESTORE")
def move_positional_duration(words, state):
    if not after(words, b"ABSTTL"):
        move_duration(words, 2, 1000 if words[0].upper() in (b"EXPIRE", b"SETEX", b"HEXPIRE") else 1, state)
    return words


@register(TAMERS, "GETEX MSETEX INCREX HGETEX HSETEX")
def move_optional_duration(words, state):
    for option, unit_ms in ((b"EX", 1000), (b"PX", 1)):
        for index in after(words, option):
            move_duration(words, index, unit_ms, state)
    return words


@register(TAMERS, "SET")
def tame_set(words, state):
    """Given GET and a malformed digest, Redis 8.8 sends two replies, which no client could make sense of."""
    digests = [b"".join(words[index : index + 1]) for index in after(words, b"IFDEQ", b"IFDNE")]
    if after(words, b"GET") and any(len(digest) != 16 for digest in digests):
        return None
    return move_optional_duration(words, state)


@register(TAMERS, "XCLAIM XAUTOCLAIM XPENDING XREADGROUP")
def move_idle_times(words, _):
    """Puts the idle times that XCLAIM sets on the grid, and thresholds half way between."""
    name = words[0].upper()
    thresholds = {b"XPENDING": after(words, b"IDLE"), b"XREADGROUP": after(words, b"CLAIM")}.get(name, [4])
    settings = after(words, b"IDLE") if name == b"XCLAIM" else []
    for places, shift_ms in ((thresholds, GRID_MS // 2), (settings, 0)):
        for index in places:
            if 0 < (idle := integer_at(words, index) or 0) < 10**12:
                words[index] = b"%d" % (idle % 10 * GRID_MS + shift_ms)
    if name == b"XREADGROUP" and thresholds:
        # Entries are claimed in the order of their delivery times, so a COUNT would cut at a place left to chance.
        for index in after(words, b"COUNT"):
            if (integer_at(words, index) or 0) > 0:
                words[index] = b"1000000"
    if name == b"XAUTOCLAIM":
        # Redis allocates for the whole COUNT, so whether a huge one works depends on the machine.
        for index in after(words, b"COUNT"):
            if 10**6 < (integer_at(words, index) or 0) < 2**59:
                words[index] = b"1000000"
    return words


@register(TAMERS, "XCFGSET")
def lengthen_idempotence(words, _):
    for index in after(words, b"IDMP-DURATION"):
        if 0 < (seconds := integer_at(words, index) or 0) < 1000:
            words[index] = b"%d" % (seconds + 1000)
    return words


def close_times(ours: Reply, theirs: Reply, state: Round, unit_ms: int = 1) -> bool:
    if ours.kind != ":" or min(int(ours.value), int(theirs.value)) < 0:
        return False
    lua_rounding = int(theirs.value) >> 51
    return abs(int(ours.value) - int(theirs.value)) <= 2 * state.skew_ms // unit_ms + 1 + lua_rounding


@register(PLANS, "TTL PTTL HTTL HPTTL")
def time_left(command, state):
    unit_ms = 1 if b"PTTL" in command[0].upper() else 1000
    return by_leaf(command, lambda ours, theirs: close_times(ours, theirs, state, unit_ms))


@register(PLANS, "EXPIRETIME PEXPIRETIME HEXPIRETIME HPEXPIRETIME")
def deadline(command, state):
    """Only a deadline on the grid, which came from a duration, may differ."""
    unit_ms = 1 if b"PEXPIRE" in command[0].upper() else 1000

    def same(ours, theirs):
        margin_ms = 2000
        return (
            close_times(ours, theirs, state, unit_ms)
            and (int(theirs.value) * unit_ms - state.start_ms + margin_ms) % GRID_MS
            <= now_ms() - state.start_ms + 2 * margin_ms
        )

    return by_leaf(command, same)


@register(PLANS, "MSETEX")
def stored_though_expired(command, _):
    """A deadline in the past leaves keys for the sweeper, which comes when it will. A look removes them at once."""
    look = (b"EXISTS", *command[2::2])
    return Plan([command, look], lambda ours, theirs: ours == theirs) if after(command[2:], b"EXAT", b"PXAT") else None


@register(PLANS, "TIME LASTSAVE")
def clock(command, _):
    return by_leaf(command, lambda ours, _: ours.value.isdigit())


@register(PLANS, "OBJECT MEMORY")
def storage_details(command, _):
    """Access times, sizes and encodings describe storage, which is where the servers are meant to differ."""
    return by_leaf(command, lambda *_: True)


def with_time_at(position: int, ours: Reply, theirs: Reply, state: Round) -> bool:
    """Two rows that are equal but for a time at this position."""
    return (
        alike(ours, theirs)
        and ours.kind in AGGREGATES
        and all(
            a == b or (index == position and close_times(a, b, state))
            for index, (a, b) in enumerate(zip(ours.value, theirs.value, strict=True))
        )
    )


@register(PLANS, "XPENDING")
def pending_entries(command, state):
    def agree(ours, theirs):
        pairs = zip(ours[0].value, theirs[0].value, strict=True)
        return alike(ours[0], theirs[0]) and all(a == b or with_time_at(2, a, b, state) for a, b in pairs)

    return Plan([command], agree)


@register(PLANS, "XREADGROUP")
def claimed_entries(command, state):
    def entries(reply):
        streams = reply.value[1::2] if reply.kind == "%" else [stream.value[1] for stream in reply.value]
        return [entry for stream in streams for entry in sorted(stream.value, key=lambda entry: entry.value[0])]

    def agree(ours, theirs):
        if ours[0].kind != theirs[0].kind or ours[0].kind not in AGGREGATES:
            return False
        mine, reference = entries(ours[0]), entries(theirs[0])
        pairs = zip(mine, reference, strict=True)
        return len(mine) == len(reference) and all(with_time_at(2, a, b, state) for a, b in pairs)

    return Plan([command], agree) if after(command, b"CLAIM") else None


CONSUMER_TIMES = (b"seen-time", b"active-time")


@register(PLANS, "XINFO")
def stream_details(command, state):
    def same(ours, theirs, label):
        if label in (b"radix-tree-keys", b"radix-tree-nodes") or (state.replayed and label in CONSUMER_TIMES):
            return ours.kind == ":"
        is_time = label in (b"idle", b"inactive") or (theirs.kind == ":" and 10**12 < int(theirs.value) < 2**62)
        return ours == theirs or (is_time and close_times(ours, theirs, state))

    def agree(ours, theirs):
        mine, reference = leaves(ours[0]), leaves(theirs[0])
        labels = [b"", *(leaf.value for leaf in reference)]
        return alike(ours[0], theirs[0]) and all(map(same, mine, reference, labels))

    return help_text(command, state) or Plan([command], agree)


@register(PLANS, "XGROUP")
def help_text(command, _):
    """Each server has its own words."""

    def agree(ours, theirs):
        return ours[0].kind == theirs[0].kind == "*" and {line.kind for line in ours[0].value} == {"+"}

    return Plan([command], agree) if after(command[:2], b"HELP") else None


# Stream IDs from the clock, and ~ trimming


def stream_options(command: Command) -> tuple[int, Command | None]:
    """Where the options of XADD or XTRIM end, and the exact XTRIM that finishes a ~ trim."""
    index, trim, policy = 2, None, ()
    while index < len(command):
        word, following = command[index].upper(), command[index + 1 : index + 3]
        if word in (b"MAXLEN", b"MINID"):
            trim = (word, *following[1:]) if following[:1] == (b"~",) else trim
            index += 3 if following[:1] in ((b"~",), (b"=",)) else 2
        elif word in (b"KEEPREF", b"DELREF", b"ACKED"):
            policy, index = (word,), index + 1
        elif width := {b"NOMKSTREAM": 1, b"LIMIT": 2, b"IDMPAUTO": 2, b"IDMP": 3}.get(word):
            index += width
        else:
            break
    return index, trim and (b"XTRIM", command[1], *trim, *policy)


@register(PLANS, "XTRIM")
def approximate_trim(command, _):
    """An exact trim follows, and the two together must remove as many entries."""

    def agree(ours, theirs):
        removed = [sum(int(reply.value) for reply in side if reply.kind == ":") for side in (ours, theirs)]
        return all(map(alike, ours, theirs)) and removed[0] == removed[1]

    exact = stream_options(command)[1]
    return exact and Plan([command, exact], agree, same_events=False)


@register(PLANS, "XADD")
def stream_append(command, state):
    position, exact = stream_options(command)
    automatic = command[position : position + 1] == (b"*",)
    if not automatic and not exact:
        return None
    before = []
    if automatic and after(command[:position], b"IDMP", b"IDMPAUTO"):
        # These insist on `*`, so the stream is first moved past the clock, where `*` just counts up.
        existing_only = (b"NOMKSTREAM",) if after(command[:position], b"NOMKSTREAM") else ()
        before = [(b"XADD", command[1], *existing_only, b"9000000000000-0", b"f", b"v")]
    trims = [exact] if exact else []

    def theirs(ours):
        given, followed = ours[len(before)], command
        if automatic and given.kind == "$" and state.start_ms - 2 <= int(given.value.split(b"-")[0]) <= now_ms() + 2:
            followed = (*command[:position], given.value, *command[position + 1 :])
        return [*before, followed, *trims]

    def agree(ours, theirs):
        return ours[: len(before) + 1] == theirs[: len(before) + 1] and alike(ours[-1], theirs[-1])

    return Plan([*before, command, *trims], agree, theirs, same_events=not exact)


# Order in collections past Redis's compact sizes


def encodings(keys: Sequence[bytes]) -> list[Command]:
    return [(b"OBJECT", b"ENCODING", key) for key in keys]


def unordered(keys: Sequence[bytes], found: Replies, state: Round) -> bool:
    return any(reply.value in (b"hashtable", b"skiplist") for reply in found) or bool(state.shuffled_keys & set(keys))


def same_rows(ours: Reply, theirs: Reply, width: int = 1) -> bool:
    return ours.kind == theirs.kind and sorted(rows(ours, width)) == sorted(rows(theirs, width))


@register(PLANS, "KEYS")
def key_names(command, _):
    return Plan([command], lambda ours, theirs: same_rows(ours[0], theirs[0]))


@register(PLANS, "SMEMBERS SINTER HKEYS HVALS HGETALL")
def collection(command, state):
    keys, width = command[1:], 2 if command[0].upper() == b"HGETALL" else 1

    def agree(ours, theirs):
        return unordered(keys, theirs[1:], state) and same_rows(ours[0], theirs[0], width)

    return Plan([command], agree, probes=encodings(keys))


@register(PLANS, "SUNION SDIFF")
def combined_sets(command, _):
    """Redis gathers the result in a hash table unless it is a few integers from sets of integers."""

    def agree(ours, theirs):
        all_integers = all(reply.value in (b"intset", b"") for reply in theirs[1:])
        return (not all_integers or len(theirs[0].value) > 512) and same_rows(ours[0], theirs[0])

    return Plan([command], agree, probes=encodings(command[1:]))


@register(PLANS, "SINTERSTORE SUNIONSTORE SDIFFSTORE")
def stored_sets(command, state):
    def agree(ours, theirs):
        # A destination that is also a source no longer shows what the source's encoding was.
        if command[1] in command[2:] or unordered(command[2:], theirs[1:], state):
            state.shuffled_keys.add(command[1])
        return ours[0] == theirs[0]

    return Plan([command], agree, probes=encodings(command[2:]), always_check=True) if len(command) > 2 else None


@register(PLANS, "RENAME RENAMENX COPY")
def moved_value(command, state):
    def agree(ours, theirs):
        if command[1] in state.shuffled_keys:
            state.shuffled_keys.add(command[2])
        return ours[0] == theirs[0]

    return Plan([command], agree, always_check=True) if len(command) > 2 else None


@register(PLANS, "SORT SORT_RO")
def sorted_by_pattern(command, state):
    """The members of a large set may tie: under BY, and under ALPHA, which stops at a zero byte.

    So may those of any sorted set under both, as Redis then takes them from a hash table.
    """
    has_weights = any(b"*" in b"".join(command[index : index + 1]) for index in after(command, b"BY"))

    def agree(ours, theirs):
        if theirs[1].value == b"skiplist":
            loose = has_weights and bool(after(command, b"ALPHA"))
        else:
            loose = unordered(command[1:2], theirs[1:], state)
        if not loose or theirs[0].kind != "*":
            return False
        if not after(command, b"BY", b"GET"):
            return alike(ours[0], theirs[0], lambda a, b: a.value.split(b"\0")[0] == b.value.split(b"\0")[0])
        return len(ours[0].value) == len(theirs[0].value) if after(command, b"LIMIT") else same_rows(ours[0], theirs[0])

    return Plan([command], agree, probes=encodings(command[1:2])) if after(command, b"BY", b"ALPHA") else None


@register(PLANS, "ZRANGE ZRANGEBYLEX ZREVRANGEBYLEX ZLEXCOUNT")
def range_of_names(command, _):
    """Where scores differ, what Redis finds in a large sorted set follows the random shape of its skip list."""
    if len(command) < 4 or (command[0].upper() == b"ZRANGE" and not after(command, b"BYLEX")):
        return None

    def agree(ours, theirs):
        scores = {leaves(end)[-1] for end in theirs[2:]}
        return theirs[1].value == b"skiplist" and len(scores) > 1 and ours[0].kind == theirs[0].kind != "-"

    ends = [(b"ZRANGE", command[1], rank, rank, b"WITHSCORES") for rank in (b"0", b"-1")]
    return Plan([command], agree, probes=[*encodings(command[1:2]), *ends])


@register(PLANS, "DUMP")
def serialised_value(command, _):
    """The bytes follow the encoding, but Redis must accept ours."""

    def theirs(ours):
        restore = [(b"RESTORE", SCRATCH, b"0", ours[0].value), (b"DEL", SCRATCH)]
        return [command, *restore] if ours[0].kind == "$" else [command]

    def agree(ours, theirs):
        return alike(ours[0], theirs[0]) and all(reply.kind != "-" for reply in theirs[1:])

    return Plan([command], agree, theirs, same_events=False, always_check=True)


# Cursors


@register(PLANS, "SCAN HSCAN SSCAN ZSCAN")
def scan(command, state):
    """A whole iteration finds what Redis's does, one page finds a part of it, and a compact collection is exact."""
    name = command[0].upper()
    at = 1 if name == b"SCAN" else 2
    if len(command) <= at:
        return None
    keys, options = command[1:at], command[at + 1 :]
    width = 2 if name == b"ZSCAN" or (name == b"HSCAN" and not has_no_values(options)) else 1
    everything = (*command[:at], b"0", *options, b"COUNT", b"1000000000")

    def agree(ours, theirs):
        if ours[0].kind != "*" or theirs[0].kind != "*" or (keys and not unordered(keys, theirs[2:], state)):
            return ours[0] == theirs[0]
        found = {row for page in ours for row in rows(page.value[1], width)}
        present = set(rows(theirs[1].value[1], width))
        whole = command[at] == b"0" and not resume(ours[-1])
        return found == present if whole else found <= present

    def resume(page):
        cursor = page.value[0].value if page.kind == "*" else b"0"
        return None if cursor == b"0" else (*command[:at], cursor, *options)

    return Plan([command], agree, probes=[everything, *encodings(keys)], resume=resume, always_check=True)


def has_no_values(options: Sequence[bytes]) -> bool:
    return bool(options) and (options[0].upper() == b"NOVALUES" or has_no_values(options[2:]))


# Random draws


@register(PLANS, "RANDOMKEY")
def random_key(command, _):
    def agree(ours, theirs):
        return alike(ours[0], theirs[0]) and (ours[0].kind != "$" or ours[0] in theirs[1].value)

    return Plan([command], agree, probes=[(b"KEYS", b"*")])


@register(PLANS, "SRANDMEMBER HRANDFIELD ZRANDMEMBER")
def random_members(command, _):
    if len(command) < 2:
        return None
    key, width = command[1], 2 if len(command) > 3 else 1
    everything = (command[0], key, b"1000000000", *command[3:4])

    def agree(ours, theirs):
        drawn = rows(ours[0], width)
        distinct = len(set(drawn)) == len(drawn) or (integer_at(command, 2) or 0) < 0
        return alike(ours[0], theirs[0]) and distinct and set(drawn) <= set(rows(theirs[1], width))

    return Plan([command], agree, probes=[everything])


@register(PLANS, "SPOP")
def random_pop(command, _):
    """Redis pops from a copy, which gives the form of the reply, and then removes the members that we popped."""

    def popped(ours):
        return [leaf.value for leaf in leaves(ours[0]) if leaf.kind == "$"]

    def theirs(ours):
        if not (members := popped(ours)):
            return [command]
        on_copy = [(b"COPY", command[1], SCRATCH), (b"SPOP", SCRATCH, *command[2:]), (b"DEL", SCRATCH)]
        return [*on_copy, (b"SREM", command[1], *members)]

    def agree(ours, theirs):
        if not (members := popped(ours)):
            return ours[0] == theirs[0]
        return alike(ours[0], theirs[1]) and theirs[3] == Reply(":", b"%d" % len(members))

    return Plan([command], agree, theirs, same_events=False, always_check=True)


# Sparse HyperLogLog bytes


def hyperloglog_contents(data: bytes) -> tuple[bytes, list[int]] | None:
    """The cached count and the registers."""
    if len(data) < 16 or not data.startswith(b"HYLL") or data[4] > 1:
        return None
    body, registers = data[16:], []
    if data[4] == 0:
        for start in range(0, len(body), 3):
            four = int.from_bytes(body[start : start + 3], "little")
            registers += (four & 63, four >> 6 & 63, four >> 12 & 63, four >> 18)
        return data[8:16], registers
    codes = iter(body)
    for code in codes:
        if code & 0x80:
            registers += [(code >> 2 & 31) + 1] * ((code & 3) + 1)
        else:
            registers += [0] * (((code & 63) << 8 | next(codes, 0) if code & 0x40 else code) + 1)
    return data[8:16], registers


@register(PLANS, "GET GETDEL GETEX GETSET MGET")
def string_value(command, _):
    def same(ours, theirs):
        contents = hyperloglog_contents(theirs.value)
        return contents is not None and contents == hyperloglog_contents(ours.value)

    return by_leaf(command, same)


# Lua's own error wording

LUA_ERROR = re.compile(rb"ERR (Error compiling \w+|Error registering functions|@?user_(?:script|function):\d+)")


@register(PLANS, "EVAL EVAL_RO EVALSHA EVALSHA_RO FCALL FCALL_RO SCRIPT FUNCTION")
def lua_errors(command, _):
    """An error from the interpreter must be of the same sort and on the same line."""

    def agree(ours, theirs):
        starts = [reply.kind == "-" and LUA_ERROR.match(reply.value) for reply in (ours[0], theirs[0])]
        return all(starts) and starts[0][0] == starts[1][0]

    return Plan([command], agree)

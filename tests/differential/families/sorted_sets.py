"""Sorted sets. Ranges of names are defined only where all scores are equal, so those have keys of their own."""

from tests.differential.wild import SIZES, Together

COMBINING = "[AGGREGATE (SUM|MIN|MAX|COUNT)]"
LIMIT = "[LIMIT offset count]"

COMMANDS = f"""
5 ZADD key (number member)...
1.2 ZADD key (number member)***
5 ZADD key [NX|XX] [GT|LT] [CH] [INCR] (number member)...
ZADD key (NX|XX|GT|LT|CH|INCR)... number member
0.2 ZADD key [NX|XX|GT|LT] CH (number member)***
0.3 ZADD key any_double member
3 ZINCRBY key number member
2 ZREM key member...
0.3 ZREM key member***
2 (ZCARD|OBJECT ENCODING) key
2 ZSCORE key member
ZMSCORE key member...
0.2 ZMSCORE key member***
3 (ZRANK|ZREVRANK) key member [WITHSCORE]
2 ZRANDMEMBER key [count [WITHSCORES]]
ZSCAN key cursor [MATCH pattern] [COUNT count]
3 ZRANGE key index index [REV] [WITHSCORES]
3 ZRANGE key bound bound BYSCORE [REV] {LIMIT} [WITHSCORES]
ZRANGE key (index index|bound bound) (BYSCORE|BYLEX|REV|WITHSCORES|LIMIT offset count)...
ZREVRANGE key index index [WITHSCORES]
3 (ZRANGEBYSCORE|ZREVRANGEBYSCORE) key bound bound [WITHSCORES] {LIMIT}
ZRANGESTORE key key (index index|bound bound BYSCORE {LIMIT}) [REV]
2 ZCOUNT key bound bound
0.7 ZREMRANGEBYRANK key index index
0.7 ZREMRANGEBYSCORE key bound bound
2 (ZPOPMIN|ZPOPMAX) key [count]
(BZPOPMIN|BZPOPMAX) key... timeout
(ZMPOP|BZMPOP timeout) #key... (MIN|MAX) [COUNT count]
2 (ZUNION|ZINTER) operands {COMBINING} [WITHSCORES]
2 (ZUNIONSTORE|ZINTERSTORE) key operands {COMBINING}
ZDIFF #operand... [WITHSCORES]
0.5 ZDIFFSTORE key #operand...
ZINTERCARD #operand... [LIMIT count]
0.4 SADD set_key member...
0.2 SADD set_key member***
0.3 DEL (key|set_key|names_key)
0.2 COPY key key REPLACE
0.3 DUMP key
1.5 add_names
3 (ZRANGEBYLEX|ZREVRANGEBYLEX) names_key name_bound name_bound {LIMIT}
ZRANGE names_key name_bound name_bound BYLEX [REV] {LIMIT}
0.05 SET 'sorted_sets:text' value
0.5 ZRANGESTORE names_key names_key name_bound name_bound BYLEX [REV] {LIMIT}
ZLEXCOUNT names_key name_bound name_bound
0.4 ZREMRANGEBYLEX names_key name_bound name_bound
0.5 (ZRANK|ZREM) names_key member
"""


def any_double(wild):
    return repr(wild.uniform(-1, 1) * 10.0 ** wild.between(-25, 25))


def bound(wild):
    score = wild.pick("-inf", "+inf", wild.number(), wild.number(), wild.between(-600, 600))
    return b"(" + (score if isinstance(score, bytes) else str(score).encode()) if wild.chance(0.3) else score


def offset(wild):
    return wild.pick(0, 0, 1, wild.small(), wild.index())


def set_key(wild):
    return f"sorted_sets:plain:{wild.between(0, 1)}"


def operand(wild):
    return set_key(wild) if wild.chance(0.2) else wild.key()


def operands(wild):
    keys = [operand(wild) for _ in range(wild.pick(1, 2, 2, 2, 3, 5))]
    weights = ["WEIGHTS", *(wild.number() for _ in keys)] if wild.chance(0.5) else []
    return [len(keys), *keys, *weights]


def names_key(wild):
    return f"sorted_sets:names:{wild.between(0, 1)}" if wild.chance(0.95) else "sorted_sets:text"


def add_names(wild):
    if wild.chance(0.8):
        names = [wild.member() for _ in range(wild.between(1, 5))]
    else:
        names = [f"m{wild.between(0, 9999)}" for _ in range(wild.pick(*SIZES))]
    return Together(("ZADD", names_key(wild), *(word for name in names for word in (0, name))))


def name_bound(wild):
    if wild.chance(0.3):
        return wild.pick("-", "+", "-", "+", "-", "+", "", "a", "-a", b"+\x00", "[", "(")
    name = wild.member()
    return wild.pick(b"[", b"(") + (name if isinstance(name, bytes) else str(name).encode())

"""Sets. Some keys mostly get integers, so that they stay in the encodings made for those."""

COMMANDS = """
6 SADD key member...
4 SADD integer_key whole...
0.4 SADD key member***
0.2 SADD integer_key whole***
0.2 SREM any_key (member***|whole***)
3 SREM any_key (member|whole)...
2 (SCARD|SMEMBERS) any_key
2 SISMEMBER any_key (member|whole)
SMISMEMBER any_key (member|whole)...
0.1 SMISMEMBER any_key member***
2 SMOVE any_key any_key (member|whole)
3 (SPOP|SRANDMEMBER) any_key [count]
2 SSCAN any_key cursor [MATCH pattern] [COUNT count]
4 (SINTER|SUNION|SDIFF) any_key...
3 (SINTERSTORE|SUNIONSTORE|SDIFFSTORE) any_key any_key...
1.5 SINTERCARD #any_key... [LIMIT count]...
2 DEL any_key
0.3 (DUMP|OBJECT ENCODING) any_key
0.3 COPY any_key any_key REPLACE
"""


def integer_key(wild):
    return f"sets:integers{wild.between(0, 2)}"


def any_key(wild):
    return integer_key(wild) if wild.chance(0.4) else wild.key()


def whole(wild):
    """An integer of any width."""
    number = wild.between(-2, 20 * wild.bulk_size or 12)
    return number if wild.chance(0.9) else number * wild.pick(-1, 2**13, 2**29, 2**32, -(2**45))

"""SORT over lists, sets and sorted sets, with weights and values from other keys."""

# Redis orders ties under BY with ALPHA by chance of its sorting algorithm, so those get weights that differ.
OPTIONS = "[LIMIT integer count] [GET lookup]... [ASC|DESC]"

COMMANDS = f"""
3 RPUSH list_key element...
2 SADD set_key element...
2 ZADD zset_key (small element)...
0.3 RPUSH list_key plain_number***
0.2 RPUSH list_key (number|value)
1.5 DEL source
3 SET weight_key (plain_number|plain_number|plain_number|number)
2 HSET object_key (weight_field plain_number)...
0.5 DEL (weight_key|object_key)
8 (SORT|SORT_RO) (source|source|key) {OPTIONS} [ALPHA]
6 (SORT|SORT_RO) source BY lookup {OPTIONS}
2 (SORT|SORT_RO) ordered_source BY (lookup|'nosort') [GET lookup]... [ASC|DESC] ALPHA
4 (SORT|SORT|SORT_RO) source [BY lookup] {OPTIONS} STORE (result|result|source)
SORT source {OPTIONS} ALPHA STORE result
LRANGE result 0 -1
"""


def list_key(wild):
    return f"sorted-list:{wild.between(0, 1)}"


def set_key(_):
    return "sorted-set:0"


def zset_key(_):
    return "sorted-zset:0"


def ordered_source(wild):
    return wild.pick(list_key, zset_key)(wild)


def source(wild):
    return wild.pick(list_key, list_key, set_key, zset_key)(wild)


def result(_):
    return "sorted-result:0"


def element(wild):
    odd = ("a", "B", "", " 2", "1.0", "-0", "1e1", "inf", "abcdefgh", "abcdefgi", "abcdefghi")
    return wild.between(-2, 12) if wild.chance(0.93) else wild.pick(*odd)


def plain_number(wild):
    return wild.between(-50, 50) if wild.chance(0.7) else round(wild.uniform(-5, 5), 2)


def weight_key(wild):
    return f"weight:{element(wild)}"


def object_key(wild):
    return f"object:{element(wild)}"


def weight_field(wild):
    return wild.pick("rank", "rank", "other")


def lookup(wild):
    usual = ("weight:*", "object:*->rank", "#")
    odd = ("object:*", "weight:*->rank", "object:*->", "object:*->other", "*", "weight:**", "a->b*", "weight:1", "")
    return wild.pick(*usual) if wild.chance(0.8) else wild.pick(*odd)

"""Places. Coordinates do not repeat, because COUNT may choose any of several places at the same distance."""

from tests.differential.wild import SIZES, Together

OPTIONS = "[ASC|DESC] [COUNT count [ANY]]"
EXTRAS = "[WITHCOORD] [WITHDIST] [WITHHASH]"
SEARCH = "(FROMMEMBER member|FROMLONLAT point) (BYRADIUS length unit|BYBOX length length unit)"
ANY_OPTION = "ASC|DESC|COUNT count|ANY|WITHDIST|WITHHASH|STOREDIST"

COMMANDS = f"""
6 GEOADD key [NX|XX] [CH] (place member)...
0.5 GEOADD key (NX|XX|CH)... place member
0.5 add_many
2 (GEOPOS|GEOHASH) key [member...]
2 GEODIST key member member [unit]
8 GEOSEARCH key {SEARCH} {OPTIONS} {EXTRAS}
2 GEOSEARCH key (FROMMEMBER member|FROMLONLAT point|BYRADIUS length unit|BYBOX length length unit|{ANY_OPTION})...
2 GEOSEARCHSTORE result key {SEARCH} {OPTIONS} [STOREDIST]
3 (GEORADIUS|GEORADIUS_RO) key point length unit {EXTRAS} {OPTIONS}
3 (GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) key member length unit {EXTRAS} {OPTIONS}
2 (GEORADIUS key point|GEORADIUSBYMEMBER key member) length unit {OPTIONS} (STORE|STOREDIST) result
(GEORADIUS|GEORADIUS_RO) key point length unit (STORE result|{ANY_OPTION})...
2 ZRANGE (key|result) 0 -1 WITHSCORES
0.5 GEOADD geo:edges edge edge member
0.5 ZADD geo:edges (number|extreme) member
(GEOPOS|GEOHASH|GEODIST) geo:edges member member
GEOSEARCH geo:edges {SEARCH} {EXTRAS}
0.2 DEL key
""".replace("geo:edges", "'geo:edges'")

# A town, the origin, both sides of the date line, and the far north and south.
CENTRES = ((116.4, 39.9), (0, 0), (179.9, -16.5), (-179.9, -16.5), (20, 70), (-60, -84))


def place(wild):
    longitude, latitude = wild.pick(*CENTRES)
    spread = wild.pick(0.01, 0.3, 5, 200)
    longitude += wild.uniform(-spread, spread)
    latitude += wild.uniform(-spread, spread)
    return repr((longitude + 180) % 360 - 180), repr((latitude + 85) % 170 - 85)


def edge(wild):
    return wild.pick(0, 45, 90, 180, -180, "85.05112878", "-85.05112878", "85.0511288", wild.number())


def point(wild):
    return place(wild) if wild.chance(0.9) else (edge(wild), edge(wild))


def add_many(wild):
    words = [word for _ in range(wild.pick(*SIZES)) for word in (*place(wild), f"m{wild.between(0, 2999)}")]
    return Together(("GEOADD", wild.key(), *words))


def length(wild):
    return repr(round(10 ** wild.uniform(0, 4.5), 2)) if wild.chance(0.9) else wild.number()


def unit(wild):
    return wild.pick("m", "km", "km", "KM", "ft", "mi", "Mi") if wild.chance(0.97) else wild.pick("", "yd", b"m\x00")


def result(wild):
    return f"geo:result:{wild.between(0, 1)}"

"""The inputs that each target starts from, made out of the test cases and the files that real servers wrote."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.harness import cases
from tests.harness.resp import encode, quote
from tests.harness.server import NO_PERSISTENCE, RELEASE_SERVER, ROOT, Server

PEER_FILES = ROOT / "tests/files/peers"
CHECKSUM_BYTES = 8
NUMBERS = "0 1 -1 127 128 255 65536 2147483647 4294967296 9223372036854775807 -9223372036854775808 inf -inf nan 1e308"

TEXTS = {
    "config": [
        b'# a comment\r\nsave 1 1\nSAVE ""\nrequirepass \'a b\'\nproto-max-bulk-len 1gb\nrename-command GET ""\n',
        b'tls-protocols "TLSv1.2"\nloadmodule /a/redisbloom.so x\nhz 10\nnotify-keyspace-events KEA\n',
        b"client-output-buffer-limit pubsub 32mb 8mb 60\nmaxmemory 1mb\nmaxmemory-clients 10%\n",
        b"user a on >p <p nopass ~k* %R~r %W~w &c +@read -get +config|get +select|0 (+set ~z) reset allkeys\n",
    ],
    "cjson": [b'{"a":[1,-2.5e10,true,false,null,{}],"b":"\\u00e9\\ud83d\\ude00\\n"}', b"[[[[0x10,inf]]]]"],
    "cmsgpack": [
        b"\x82\xa1a\x93\x01\xff\xc0\xd9\x01b\xcb\x3f\xf8\0\0\0\0\0\0\xc3",
        b"\xdc\0\x02\xcd\x01\0\xd3\x80\0\0\0\0\0\0\0\xde\0\x01\x01\xca\0\0\0\0",
    ],
    "struct": [b">!4bBhHi3I8lLfdx\n" + bytes(range(80)), b"<sc2Bc0T\nab\0cd\x02efghijklmnop"],
}


def conversations() -> Iterator[list[list[bytes]]]:
    """The commands of the test cases, a few at a time."""
    for path in sorted(ROOT.glob("tests/cases/*.cases")):
        for case in cases.load(path):
            actions = filter(None, map(cases.ACTION.fullmatch, case.lines))
            commands = [cases.split_words(action["words"]) for action in actions if action["verb"] == ">"]
            commands = [words for words in commands if sum(map(len, words)) < 200]
            yield from (commands[:2] + commands[start : start + 6] for start in range(2, len(commands) + 2, 6))


def as_line(words: list[bytes]) -> bytes:
    return b" ".join(word if re.fullmatch(rb"[!#-&(-~]+", word) else quote(word).encode() for word in words) + b"\n"


def payloads() -> Iterator[bytes]:
    """Small values in every encoding: as Redwing writes them, and cut out of real servers' files."""
    for name in ("redis-6.2", "redis-7.0", "redis-8.8", "valkey-9.1"):
        data = (PEER_FILES / f"{name}.rdb").read_bytes()
        version = struct.pack("<H", 80 if data.startswith(b"VALKEY") else int(data[5:9]))
        with TemporaryDirectory() as folder:
            Path(folder, "dump.rdb").write_bytes(data)
            with Server(RELEASE_SERVER, *NO_PERSISTENCE, directory=Path(folder)) as server, server.client() as client:
                dumps = {key: client.call("DUMP", key) for key in client.call("KEYS", "*")}
        yield from (dump[:-CHECKSUM_BYTES] for dump in dumps.values() if len(dump) < 2000)
        # A record is its type, its key with a length, and its value, which ends about where the next record starts.
        starts = sorted((data.find(bytes([len(key)]) + key) - 1, len(key)) for key in dumps if 3 < len(key) < 64)
        for (start, key_size), (end, _) in zip(starts, starts[1:], strict=False):
            if start > 0 and end - start < 2000:
                yield data[start : start + 1] + data[start + 2 + key_size : end] + version


def as_file(payload: bytes) -> bytes:
    magic = b"VALKEY080" if payload[-2] == 80 else b"REDIS%04d" % payload[-2]
    return magic + b"\xfe\x00\xfb\x01\x00" + payload[:1] + b"\x01k" + payload[1:-2] + b"\xff"


def sketches(target: str) -> Iterator[bytes]:
    with Server(RELEASE_SERVER, *NO_PERSISTENCE) as server, server.client() as client:
        for count in (1, 5, 40, 3000):
            if target == "hyperloglog":
                client.call("PFADD", count, *range(count))
                yield client.call("GET", count)[:200]
            elif count < 100:
                client.call("BF.INSERT", count, "CAPACITY", 4, "ITEMS", *range(count))
                _, header = client.call("BF.SCANDUMP", count, 0)
                place, chunk = client.call("BF.SCANDUMP", count, 1)
                yield bytes([len(header)]) + header + struct.pack("<H", place) + chunk


def seeds(target: str) -> list[bytes]:
    match target:
        case "commands":
            return [b"".join(map(as_line, commands)) for commands in conversations()]
        case "resp":
            return [encode([b"SET", b"k", b""]) + b"*0\r\n*-1\r\n", b"SET \"a\\x41\\n\" 'b\\''\r\n\nPING\n"]
        case "log":
            logs = [b"#TS:1\r\n" + b"".join(map(encode, commands)) for commands in list(conversations())[::10]]
            return [*logs, *(path.read_bytes() for path in PEER_FILES.rglob("*.manifest"))]
        case "restore":
            return list(payloads())
        case "rdb":
            return [*map(as_file, payloads()), *(path.read_bytes()[:1000] for path in PEER_FILES.glob("*.rdb"))]
        case "hyperloglog" | "bloom":
            return list(sketches(target))
    return TEXTS[target]


def dictionary(target: str) -> list[bytes]:
    """Words that the fuzzer would be slow to find by itself."""
    words = set(NUMBERS.encode().split())
    if target == "commands":
        said = (word for commands in conversations() for command in commands for word in command)
        words |= {word for word in said if re.fullmatch(rb"[A-Z][A-Z._]{1,20}", word)}
        words = {b" " + word + b" " for word in words}
    elif target == "config":
        with Server(RELEASE_SERVER, *NO_PERSISTENCE) as server, server.client() as client:
            words |= {b"\n" + name + b" " for name in client.call("CONFIG", "GET", "*")[::2]}
    return sorted(words)

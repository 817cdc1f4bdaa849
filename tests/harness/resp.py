"""A small RESP client that keeps the exact type of every reply."""

import socket
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

Word = bytes | str | int | float
AGGREGATES = ("*", "~", ">", "%")
NULLS = ("nil", "nil-array", "null")
ESCAPED = {ord("\n"): r"\n", ord("\r"): r"\r", ord("\t"): r"\t", ord('"'): r"\"", ord("\\"): r"\\"}
PRINTABLE = [ESCAPED.get(byte, chr(byte) if 32 <= byte < 127 else rf"\x{byte:02x}") for byte in range(256)]

# The first word, and the first two, of everything that a Client sent: evidence for the coverage check.
sent_commands: set[bytes] = set()


class Reply(NamedTuple):
    """`kind` is RESP's type character or one of NULLS. A map's value alternates keys and values."""

    kind: str
    value: "bytes | tuple[Reply, ...]" = b""


class ReplyError(Exception):
    """An error reply."""


def to_bytes(word: Word) -> bytes:
    return word if isinstance(word, bytes) else str(word).encode()


def encode(words: Iterable[bytes]) -> bytes:
    parts = [b"$%d\r\n%b\r\n" % (len(word), word) for word in words]
    return b"*%d\r\n%b" % (len(parts), b"".join(parts))


def read_reply(stream: BinaryIO) -> Reply:
    line = stream.readline()
    if not line.endswith(b"\r\n"):
        raise ConnectionError(f"the reply ended early: {line[:80]!r}")
    kind, text = chr(line[0]), line[1:-2]
    if kind in "$=":
        return Reply("nil") if text == b"-1" else Reply(kind, stream.read(int(text) + 2)[:-2])
    if kind in AGGREGATES:
        if text == b"-1":
            return Reply("nil-array")
        return Reply(kind, tuple([read_reply(stream) for _ in range(int(text) * (2 if kind == "%" else 1))]))
    return Reply("null") if kind == "_" else Reply(kind, text)


def quote(data: bytes) -> str:
    return '"' + "".join([PRINTABLE[byte] for byte in data]) + '"'


def render(reply: Reply, sort: bool = False) -> str:
    """The notation of the .cases files. `sort` orders the outermost aggregate."""
    kind, value = reply
    if kind in NULLS:
        return kind
    if kind in ("$", "="):
        return quote(value) if kind == "$" else kind + quote(value)
    if kind not in AGGREGATES:
        return kind + value.decode(errors="backslashreplace")
    items = [render(item) for item in value]
    if kind == "%":
        items = [f"{name}: {item}" for name, item in zip(items[::2], items[1::2], strict=True)]
    opening, closing = {"*": ("[", "]"), "%": ("{", "}")}.get(kind, (kind + "[", "]"))
    return opening + ", ".join(sorted(items) if sort else items) + closing


def to_python(reply: Reply):
    """None, bytes, int, float, bool, list or dict; str for a status; a ReplyError object for an error."""
    kind, value = reply
    if kind in NULLS:
        return None
    if kind in AGGREGATES:
        items = [to_python(item) for item in value]
        return dict(zip(items[::2], items[1::2], strict=True)) if kind == "%" else items
    match kind:
        case "+":
            return value.decode()
        case "-":
            return ReplyError(value.decode(errors="backslashreplace"))
        case ":" | "(":
            return int(value)
        case ",":
            return float(value)
        case "#":
            return value == b"t"
        case "=":
            return value.removeprefix(b"txt:")
    return value


class Client:
    """A connection to a port on loopback, or to a Unix socket's path. `secure` wraps the socket in TLS."""

    def __init__(self, address: int | str, timeout: float = 60, secure=None) -> None:
        if isinstance(address, int):
            self.socket = socket.create_connection(("127.0.0.1", address), timeout)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(timeout)
            self.socket.connect(address)
        if secure:
            self.socket = secure(self.socket)
        self._stream = self.socket.makefile("rb")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_) -> None:
        self.close()

    def close(self) -> None:
        self._stream.close()
        self.socket.close()

    def send(self, *words: Word) -> None:
        command = [to_bytes(word) for word in words]
        sent_commands.update(b"|".join(word[:32] for word in command[:length]).lower() for length in (1, 2))
        self.socket.sendall(encode(command))

    def read_reply(self) -> Reply:
        try:
            return read_reply(self._stream)
        except TimeoutError:
            self._stream = self.socket.makefile("rb")  # A stream that timed out refuses further reads.
            raise

    def read(self):
        """The next reply as a Python value. An error reply is raised."""
        value = to_python(self.read_reply())
        if isinstance(value, ReplyError):
            raise value
        return value

    def call(self, *words: Word):
        self.send(*words)
        return self.read()

    def pipeline(self, commands: Iterable[Iterable[Word]]) -> list:
        """The replies to `commands` as Python values. Error replies are returned."""
        commands, replies = list(commands), []
        for start in range(0, len(commands), 256):
            batch = commands[start : start + 256]
            for command in batch:
                self.send(*command)
            replies += [to_python(self.read_reply()) for _ in batch]
        return replies

    def info(self, *sections: str) -> dict[str, str]:
        lines = self.call("INFO", *sections).decode(errors="backslashreplace").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line and not line.startswith("#"))

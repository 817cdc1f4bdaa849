"""Runs steps on two servers and raises Difference at the first disagreement."""

import os
import select

from tests.differential.relaxations import Round, now_ms, plan_for
from tests.differential.steps import Step, Transaction, exact, parse
from tests.differential.wild import Command
from tests.harness.resp import Client, encode, quote, render
from tests.harness.server import Server

BATCH_STEPS = 200
PATIENCE_SECONDS = 60
DATABASES = 16
# Echoed after each step, so that a batch's replies can be told apart without parsing them.
MARK = b"differential:5f0c1e7a"
MARK_REQUEST = encode((b"ECHO", MARK))
MARK_REPLY = b"$%d\r\n%b\r\n" % (len(MARK), MARK)
READ_WHOLE = {
    "string": [(b"GET",)],
    "list": [(b"LRANGE", b"0", b"-1")],
    "set": [(b"SMEMBERS",)],
    "hash": [(b"HGETALL",)],
    "zset": [(b"ZRANGE", b"0", b"-1", b"WITHSCORES")],
    "stream": [(b"XRANGE", b"-", b"+")],
}


class Difference(Exception):
    pass


def show_command(command: Command) -> str:
    words = [quote(word[:60]) + (f"...({len(word)} bytes)" if len(word) > 60 else "") for word in command[:24]]
    words = [word[1:-1] if word[1:-1].replace(":", "").replace("-", "").isalnum() else word for word in words]
    return " ".join(words) + (f" ...({len(command)} words)" if len(command) > 24 else "")


def show_replies(ours: bytes, theirs: bytes) -> str:
    try:
        texts = ["  ".join(map(render, parse(raw))) for raw in (ours, theirs)]
    except (ValueError, ConnectionError):
        texts = [quote(ours), quote(theirs)]
    common = len(os.path.commonprefix(texts))
    start = common - 100 if common > 300 else 0
    return "\n".join(
        f"  {who}: {'...' if start else ''}{text[start : start + 500]}"
        for who, text in zip(("ours ", "Redis"), texts, strict=True)
    )


def agree(step: Step | Transaction, ours: bytes, theirs: bytes) -> bool:
    try:
        return step.agree(ours, theirs)
    except (ValueError, IndexError, AttributeError, ConnectionError):
        return False  # Our reply is not RESP, or not of the form that the relaxation takes apart.


def exchange(client: Client, request: bytes, marks: int) -> list[bytes]:
    """Sends while it receives, and returns what came before each mark. The list is short if the server failed."""
    unsent, received, searched, seen = memoryview(request), bytearray(), 0, 0
    while seen < marks:
        readable, writable, _ = select.select([client.socket], [client.socket] if unsent else [], [], PATIENCE_SECONDS)
        try:
            if writable:
                unsent = unsent[client.socket.send(unsent) :]
            data = client.socket.recv(1 << 18) if readable else b""
        except ConnectionError:
            break
        if not data and (readable or not writable):
            break
        received += data
        seen += received.count(MARK_REPLY, searched)
        searched = max(0, len(received) - len(MARK_REPLY) + 1)
    return bytes(received).split(MARK_REPLY)[:-1]


class Side:
    """The connections to one server."""

    def __init__(self, server: Server, protocol: int, events: str) -> None:
        self.client = server.client(protocol)
        self.subscriber = None
        self._mark = MARK_REQUEST
        if events:
            self.client.call("CONFIG", "SET", "notify-keyspace-events", events)
            self.subscriber = server.client()
            self.subscriber.call("PSUBSCRIBE", "*")
            self._mark = encode((b"PUBLISH", b"step", MARK)) + MARK_REQUEST

    def run(self, requests: list[bytes]) -> list[bytes]:
        replies = exchange(self.client, self._mark.join([*requests, b""]), len(requests))
        return [reply.removesuffix(b":1\r\n") for reply in replies] if self.subscriber else replies

    def events(self, steps: int) -> list[bytes]:
        start_of_mark = encode((b"pmessage", b"*", b"step", MARK)).removesuffix(MARK_REPLY)
        return [events.removesuffix(start_of_mark) for events in exchange(self.subscriber, b"", steps)]

    def close(self) -> None:
        if self.subscriber:
            self.subscriber.close()
        self.client.close()


class Pair:
    """Connections to our server and to the reference. `events` is a value for notify-keyspace-events, to compare them.

    After a restart, or to compare a replica with its primary, make a new Pair with the same `state` and call
    `compare_data`.
    """

    def __init__(self, ours: Server, theirs: Server, protocol: int, state: Round, events: str = "") -> None:
        self.state = state
        self._ours, self._theirs = Side(ours, protocol, events), Side(theirs, protocol, events)
        self._reference = theirs
        self._batch: list[Step | Transaction] = []
        self._history: list[Command] = []

    def __enter__(self) -> "Pair":
        return self

    def __exit__(self, *_) -> None:
        self._ours.close()
        self._theirs.close()

    def add(self, step: Step | Transaction) -> None:
        self._batch.append(step)
        if step.resume or len(self._batch) == BATCH_STEPS:
            self.flush()

    def add_command(self, *command: bytes) -> None:
        self.add(Step(plan_for(command, self.state) or exact(command)))

    def flush(self) -> None:
        batch, self._batch = self._batch, []
        if not batch:
            return
        started_ms = now_ms()
        requests = [b"".join(map(encode, step.ours)) for step in batch]
        ours = self._ours.run(requests)
        our_events = self._ours.events(len(ours)) if self._ours.subscriber else []
        if len(ours) < len(batch):
            suspects = "\n".join(show_command(words) for step in batch[len(ours) :][:40] for words in step.ours)
            raise Difference(f"our server closed the connection or hung, at or soon after the first of:\n{suspects}")
        if batch[-1].resume:
            ours[-1] += self._remaining_pages(batch[-1], ours[-1])
        for index, step in enumerate(batch):
            if (followed := step.theirs(ours[index])) is not step.ours:
                requests[index] = b"".join(map(encode, followed))
        theirs = self._theirs.run(requests)
        if len(theirs) < len(batch):
            raise Difference(f"Redis failed at or soon after {show_command(batch[len(theirs)].ours[0])}")
        their_events = self._theirs.events(len(batch)) if self._theirs.subscriber else []
        self.state.skew_ms = max(self.state.skew_ms, now_ms() - started_ms + 1)
        for index, step in enumerate(batch):
            if not agree(step, ours[index], theirs[index]):
                raise self._difference("replies", step, ours[index], theirs[index])
            if our_events and our_events[index] != their_events[index]:
                raise self._difference("notifications", step, our_events[index], their_events[index])
            self._history += step.ours

    def _remaining_pages(self, step: Step, page: bytes) -> bytes:
        pages = []
        while command := step.resume(parse(page)[0]):
            replies = exchange(self._ours.client, encode(command) + MARK_REQUEST, 1)
            if not replies or len(pages) > 200_000:
                raise Difference(f"this iteration does not finish: {show_command(command)}")
            pages.append(page := replies[0])
        return b"".join(pages)

    def _difference(self, what: str, step: Step | Transaction, ours: bytes, theirs: bytes) -> Difference:
        arguments = {word for command in step.ours for word in command[1:]}
        keys = {word for word in arguments if b":" in word} or arguments
        earlier = [
            command
            for command in self._history
            if not keys.isdisjoint(command[1:]) or command[0].upper() in (b"SELECT", b"SWAPDB", b"FLUSHDB", b"FLUSHALL")
        ]
        lines = [f"    {show_command(command)}" for command in earlier[-12:]]
        lines += [f"  > {show_command(command)}" for command in step.ours]
        return Difference("\n".join([f"the {what} differ:", *lines, show_replies(ours, theirs)]))

    def compare_data(self, commands: set[bytes]) -> None:
        """Reads every key of every database from both servers. `commands` are those that our server has."""
        self.flush()
        with self._reference.client() as scout:
            for database in range(DATABASES):
                keys = sorted(scout.pipeline([("SELECT", database), ("KEYS", "*")])[1])
                reads = [(b"SELECT", b"%d" % database), (b"KEYS", b"*"), (b"DBSIZE",)]
                for key, kind in zip(keys, scout.pipeline(("TYPE", key) for key in keys), strict=True):
                    reads += [(b"TYPE", key), (b"PEXPIRETIME", key)]
                    reads += [(name, key, *rest) for name, *rest in READ_WHOLE[kind]]
                    if kind == "hash":
                        fields = sorted(scout.call("HKEYS", key))
                        reads.append((b"HPEXPIRETIME", key, b"FIELDS", b"%d" % len(fields), *fields))
                    elif kind == "stream":
                        reads.append((b"XINFO", b"STREAM", key, b"FULL", b"COUNT", b"0"))
                for command in reads:
                    if command[0].lower() in commands:
                        self.add_command(*command)
        self.add_command(b"SELECT", b"0")
        self.flush()

"""Helpers for tests with a primary and replicas."""

import select
import socket
import threading
from contextlib import suppress

from tests.harness.resp import Word, read_reply
from tests.harness.server import NO_PERSISTENCE, Server, wait_until

# Without this, Redis and Valkey wait five seconds for more replicas before a full sync.
PEER_FLAGS = (*NO_PERSISTENCE, "--repl-diskless-sync-delay", 0)


def call(server: Server, *words: Word):
    with server.client() as client:
        return client.call(*words)


def info(server: Server) -> dict[str, str]:
    with server.client() as client:
        return client.info()


def sync_counts(primary: Server) -> tuple[int, int]:
    """How many full and partial syncs it has served."""
    fields = info(primary)
    return int(fields["sync_full"]), int(fields["sync_partial_ok"])


def link_error(replica: Server, part: str = "") -> str:
    """Waits for the replica to report a failure whose text has `part`."""
    return wait_until(lambda: part in (error := info(replica).get("master_link_error", "")) and error, 20)


def wait_for_replica(replica: Server, primary: Server) -> None:
    """Until it has all that the primary has now."""
    target = int(info(primary)["master_repl_offset"])

    def has_caught_up():
        fields = info(replica)
        assert "stopped" not in fields.get("master_link_error", ""), fields["master_link_error"]
        is_up = fields.get("master_link_status") == "up" and fields["master_replid"] == info(primary)["master_replid"]
        return is_up and int(fields["slave_repl_offset"]) >= target

    wait_until(has_caught_up, 30)


def follow(replica: Server, primary: Server, port: int | None = None) -> None:
    assert call(replica, "REPLICAOF", "127.0.0.1", port or primary.port) == "OK"
    wait_for_replica(replica, primary)


class Relay:
    """A link to a port that a test can cut. It carries one connection at a time."""

    def __init__(self, target: int) -> None:
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        # How many more bytes the target may send before the link is cut. At 0, connections are refused.
        self.allowance = float("inf")
        self._is_open = True
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_) -> None:
        self._is_open = False
        self._thread.join()
        self._listener.close()

    def _serve(self) -> None:
        while self._is_open:
            if select.select([self._listener], [], [], 0.01)[0]:
                with suppress(OSError), self._listener.accept()[0] as near:
                    with socket.create_connection(("127.0.0.1", self._target)) as far:
                        self._carry(near, far)

    def _carry(self, near: socket.socket, far: socket.socket) -> None:
        while self._is_open and self.allowance > 0:
            for source in select.select([near, far], [], [], 0.01)[0]:
                data = source.recv(1 << 16)
                if source is far:
                    data = data[: min(len(data), self.allowance)]
                    self.allowance -= len(data)
                if not data:
                    return
                (near if source is far else far).sendall(data)


class ScriptedPrimary:
    """Takes a replica through the handshake, and then sends it whatever a test says."""

    ID = b"0123456789" * 4
    # The checksum is zero, which means that there is none.
    EMPTY_SNAPSHOT = b"REDIS0011\xff" + bytes(8)

    def __init__(self, replica: Server) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(20)
        self.port = self._listener.getsockname()[1]
        self.socket = socket.socket()
        call(replica, "REPLICAOF", "127.0.0.1", self.port)

    def __enter__(self) -> "ScriptedPrimary":
        return self

    def __exit__(self, *_) -> None:
        self.socket.close()
        self._listener.close()

    def accept(self) -> list[bytes]:
        """Ends any connection, waits for the next, and returns the arguments of its PSYNC."""
        self.socket.close()
        self.socket = self._listener.accept()[0]
        with self.socket.makefile("rb") as requests:
            while (words := [word.value for word in read_reply(requests).value])[0] != b"PSYNC":
                self.socket.sendall(b"+OK\r\n")
        return words[1:]

    def offer(self, size: int) -> None:
        self.accept()
        self.socket.sendall(b"\n+FULLRESYNC %b 0\r\n\n$%d\r\n" % (self.ID, size))

    def full_sync(self, snapshot: bytes = EMPTY_SNAPSHOT) -> None:
        self.offer(len(snapshot))
        self.socket.sendall(snapshot)

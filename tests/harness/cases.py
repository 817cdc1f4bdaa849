r"""Plays recorded conversations (.cases files) against a server on loopback.

    == title          starts a case, on new connections and after FLUSHALL
    # text            a comment
    > SET k "a\x00"   sends a command, quoted as in redis-cli, and reads one reply
    2> GET k          the same on connection 2 (any digit)
    >& BLPOP q 0      sends a command and reads nothing
    >raw "PING\r\n"   sends exactly these bytes and reads nothing
    <                 reads one more reply (2< on connection 2)
    sleep 0.1         waits, in seconds
    = reply           the reply just read is this
    ~ reply           ... in any order
    ? regex           ... or matches this in full

Replies are written +status -error :integer "bulk" nil nil-array [array], and in RESP3 also
null ,double #t (bignum ="verbatim" {key: value} ~[set] >[push]. No reply is `closed` or `timeout`.
"""

import argparse
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tests.harness.resp import Client, render

ACTION = re.compile(r"(?P<connection>\d?)(?P<verb>>raw|>&|>|<)(?: (?P<words>.*))?")
EXPECTATION = re.compile(r"[=~]$|[=~?] ")
TOKEN = re.compile(rb""""(?P<escaped>(?:[^"\\]|\\.)*)"|'(?P<quoted>[^']*)'|(?P<bare>\S+)""")
ESCAPE = re.compile(rb"\\x([0-9a-fA-F]{2})|\\(.)")
CONTROL = bytes.maketrans(b"nrt", b"\n\r\t")
# Silence that a case expects is waited for briefly; a reply that it expects, for as long as a busy machine needs.
SILENCE_SECONDS = 1
REPLY_SECONDS = 20


@dataclass
class Case:
    path: Path
    first_line: int
    lines: list[str]

    @property
    def title(self) -> str:
        return f"{self.path.stem}: {self.lines[0].removeprefix('== ')}"


def load(path: Path) -> list[Case]:
    lines = path.read_text().split("\n")
    starts = [number for number, line in enumerate(lines) if line.startswith("== ")]
    return [Case(path, start, lines[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=False)]


def split_words(text: str) -> list[bytes]:
    def unescape(escape: re.Match) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else escape[2].translate(CONTROL)

    return [
        ESCAPE.sub(unescape, token["escaped"]) if token.lastgroup == "escaped" else token[token.lastgroup]
        for token in TOKEN.finditer(text.encode())
    ]


def next_reply(client: Client, expectation: str) -> str:
    client.socket.settimeout(SILENCE_SECONDS if expectation[2:] == "timeout" else REPLY_SECONDS)
    try:
        return render(client.read_reply(), sort=expectation.startswith("~"))
    except TimeoutError:
        return "timeout"
    except ConnectionError:
        return "closed"


def play(case: Case, port: int, keep: bool) -> Iterator[tuple[int, str]]:
    """Yields the index of each expectation in the case's lines, and the reply that it is about."""
    with ExitStack() as cleanup:
        cleanup.enter_context(Client(port)).call("PING" if keep else "FLUSHALL")
        clients: dict[str, Client] = {}
        reply = ""
        for index, line in enumerate(case.lines):
            if EXPECTATION.match(line):
                yield index, reply
            elif action := ACTION.fullmatch(line):
                name, words = action["connection"] or "1", split_words(action["words"] or "")
                if name not in clients:
                    clients[name] = cleanup.enter_context(Client(port))
                if action["verb"] == ">raw":
                    clients[name].socket.sendall(b"".join(words))
                elif action["verb"] != "<":
                    clients[name].send(*words)
                if action["verb"] in "<>":
                    reply = next_reply(clients[name], "".join(case.lines[index + 1 : index + 2]))
            elif line.startswith("sleep "):
                time.sleep(float(line.removeprefix("sleep ")))
            elif index > 0 and line.strip() and not line.startswith("#"):
                raise ValueError(f"{case.path}:{case.first_line + index + 1}: cannot read this line: {line}")


def check(case: Case, port: int, keep: bool = False) -> str | None:
    """Describes the first reply that is not the expected one."""
    for index, reply in play(case, port, keep):
        line = case.lines[index]
        if not (re.fullmatch(line[2:], reply) if line.startswith("?") else line[2:] == reply):
            place = f"{case.path}:{case.first_line + index + 1}"
            return f"{place}\n  {case.lines[index - 1][:300]}\n  want {line[2:600]}\n  got  {reply[:600]}"
    return None


def record(path: Path, port: int, keep: bool) -> None:
    lines = path.read_text().split("\n")
    for case in load(path):
        for index, reply in play(case, port, keep):
            if (sign := case.lines[index][0]) != "?":
                lines[case.first_line + index] = f"{sign} {reply}"
    path.write_text("\n".join(lines))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, required=True, help="a scratch server: its data is erased")
    parser.add_argument("--record", action="store_true", help="rewrite the = and ~ lines from this server's replies")
    parser.add_argument("--keep", action="store_true", help="no FLUSHALL, for cases that describe a loaded file")
    parser.add_argument("files", nargs="+", type=Path)
    options = parser.parse_args()
    if options.record:
        for path in options.files:
            record(path, options.port, options.keep)
        return 0
    cases = [case for path in options.files for case in load(path)]
    failures = [f"FAIL {case.title}\n{fault}" for case in cases if (fault := check(case, options.port, options.keep))]
    print(*failures, f"{len(cases) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())

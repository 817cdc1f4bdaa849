"""The differential test's relaxations accept what chance explains, and nothing more."""

import pytest

from tests.differential.relaxations import Round, plan_for
from tests.differential.steps import Step
from tests.harness.resp import encode


def array(text: str) -> bytes:
    return encode(text.encode().split())


def bulk(text: str) -> bytes:
    return b"$%d\r\n%b\r\n" % (len(text), text.encode())


def page(cursor: str, members: str) -> bytes:
    return b"*2\r\n" + bulk(cursor) + array(members)


LARGE, COMPACT = bulk("hashtable"), bulk("listpack")
WHOLE_SET = page("5", "a") + page("0", "a b") + LARGE


@pytest.mark.parametrize(
    ("command", "ours", "theirs", "agreed"),
    [
        ("SMEMBERS k", array("b a"), array("a b") + LARGE, True),
        ("SMEMBERS k", array("b a"), array("a b") + COMPACT, False),
        ("SMEMBERS k", array("a a b"), array("a b") + LARGE, False),
        ("HGETALL k", array("b 2 a 1"), array("a 1 b 2") + LARGE, True),
        ("HGETALL k", array("b 1 a 2"), array("a 1 b 2") + LARGE, False),
        ("SRANDMEMBER k 2", array("c a"), array("a b") + array("a b c"), True),
        ("SRANDMEMBER k 2", array("a a"), array("a b") + array("a b c"), False),
        ("SRANDMEMBER k -2", array("a a"), array("a b") + array("a b c"), True),
        ("SRANDMEMBER k 2", array("a z"), array("a b") + array("a b c"), False),
        ("SPOP k", bulk("a"), b":1\r\n" + bulk("b") + b":1\r\n:1\r\n", True),
        ("SPOP k", bulk("z"), b":1\r\n" + bulk("b") + b":1\r\n:0\r\n", False),
        ("SSCAN k 0", page("9", "b") + page("0", "a b"), WHOLE_SET, True),
        ("SSCAN k 0", page("9", "b") + page("0", "b"), WHOLE_SET, False),
        ("SSCAN k 0", page("9", "z"), WHOLE_SET, False),
        ("PTTL k", b":5000\r\n", b":5015\r\n", True),
        ("PTTL k", b":5000\r\n", b":5100\r\n", False),
        ("TTL k", b":-1\r\n", b":-2\r\n", False),
        ("PEXPIRETIME k", b":5001\r\n", b":5000\r\n", True),
        ("PEXPIRETIME k", b":500001\r\n", b":500000\r\n", False),
        ("XTRIM k MAXLEN ~ 5", b":0\r\n:7\r\n", b":4\r\n:3\r\n", True),
        ("XTRIM k MAXLEN ~ 5", b":8\r\n:0\r\n", b":4\r\n:3\r\n", False),
        ("GET k", bulk("a"), bulk("b"), False),
        ("EVAL s 0", b"-ERR user_script:1: one\r\n", b"-ERR user_script:1: another\r\n", True),
        ("EVAL s 0", b"-ERR one\r\n", b"-ERR another\r\n", False),
    ],
)
def test_verdict(monkeypatch, command, ours, theirs, agreed):
    monkeypatch.setattr("tests.differential.relaxations.now_ms", lambda: 6000)
    plan = plan_for(tuple(command.encode().split()), Round(start_ms=4000, skew_ms=10))
    assert Step(plan).agree(ours, theirs) == agreed

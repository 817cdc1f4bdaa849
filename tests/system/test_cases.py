"""Plays every conversation in tests/cases, each against a new server."""

import pytest

from tests.harness import cases
from tests.harness.server import ROOT

CASES = [case for path in sorted(ROOT.glob("tests/cases/*.cases")) for case in cases.load(path)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.title)
def test_case(server, case):
    if fault := cases.check(case, server.port):
        pytest.fail(fault, pytrace=False)

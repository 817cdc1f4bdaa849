"""What the tests take from the manual and from the files that are shipped."""

import re

from tests.harness import cases
from tests.harness.server import ROOT

UNIT = dict(re.findall(r"^(\w+)=(.*)", (ROOT / "packaging/redwing.service").read_text(), re.M))


def code_blocks(page: str) -> list[str]:
    return re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)


def failed_use_cases(port: int) -> list[str]:
    return [fault for case in cases.load(ROOT / "tests/cases/use-cases.cases") if (fault := cases.check(case, port))]

"""The generated pages of the manual are up to date."""

import subprocess

import pytest

from tests.harness.server import ROOT


@pytest.mark.parametrize("page", ["commands", "settings"])
def test_the_reference_matches_the_tables(program, page):
    generated = subprocess.run([program, "--reference", page], capture_output=True, text=True, check=True).stdout
    assert (ROOT / f"docs/{page}.md").read_text() == generated, "run `make reference`"

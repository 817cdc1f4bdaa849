"""The manual's lists of commands and settings are up to date."""

import re
import subprocess

import pytest

from tests.harness.coverage import command_names
from tests.harness.server import NO_PERSISTENCE, ROOT


@pytest.mark.parametrize("page", ["commands", "settings"])
def test_the_reference_matches_the_tables(program, page):
    generated = subprocess.run([program, "--reference", page], capture_output=True, text=True, check=True).stdout
    assert (ROOT / f"docs/{page}.md").read_text() == generated, "run `make reference`"


def test_the_list_of_what_we_lack_is_exact(client, start_peer):
    page = (ROOT / "docs/compatibility.md").read_text()
    section = page.split("## What Redis 8.8 has and Redwing lacks")[1].split("\n## ")[0]
    rows = "".join(line for line in section.splitlines() if line.startswith("|"))
    listed = {name.lower().replace(" ", "|").encode() for name in re.findall(r"`([^`]+)`", rows)}
    with start_peer("redis", *NO_PERSISTENCE).client() as redis:
        lacking = command_names(redis) - command_names(client)
    assert listed == {name for name in lacking if b"|" not in name or name.split(b"|")[0] not in lacking}

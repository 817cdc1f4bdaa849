"""Runs docs/recipes.md: its conversations through redis-cli, and its table of costs."""

import random
import re

import pytest

from tests.harness.peers import peer_program
from tests.harness.programs import run
from tests.harness.server import NO_PERSISTENCE, ROOT

PAGE = (ROOT / "docs/recipes.md").read_text()
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
COSTS = re.findall(r"^\| (\w+) \| ([\d,]+) \| ([\d,.]+) \| ([\d,.]+) \|", RECIPES["Likes"].replace(",", ""), re.M)
LIKES = 100_000
LIKE = {
    "Bitmap": "'SETBIT', 'post', user, 1",
    "Set": "'SADD', 'post', user",
    "Hash": "'HSET', 'post', user, 1798761600",
}


@pytest.mark.parametrize("title", RECIPES)
def test_recipe(server, title):
    conversation = "".join(re.findall(r"^```\n(.*?)^```", RECIPES[title], re.M | re.S))
    steps = re.findall(r"^> (.*)\n((?:[^>].*\n)+)", conversation, re.M)
    assert 0 < len(steps) == conversation.count("> ")
    for command, answer in steps:
        printed = run(peer_program("redis", "cli"), "-p", server.port, "--no-raw", input=command + "\n")
        if command.startswith("SPOP"):
            printed, answer = (re.sub(r'"\w+"', "anybody", text) for text in (printed, answer))
        assert printed == answer, command


def bytes_per_like(server, kind, id_limit):
    users = random.Random(1).sample(range(id_limit), LIKES)
    with server.client() as client:
        client.call("EVAL", f"for _, user in ipairs(ARGV) do redis.call({LIKE[kind]}) end", 0, *users)
        return client.call("MEMORY", "USAGE", "post", "SAMPLES", 0) / LIKES


@pytest.mark.parametrize(("kind", "id_limit", "ours", "theirs"), COSTS)
def test_the_cost_of_a_like(server, start_peer, kind, id_limit, ours, theirs):
    measured = [bytes_per_like(each, kind, int(id_limit)) for each in (server, start_peer("redis", *NO_PERSISTENCE))]
    assert measured == pytest.approx([float(ours), float(theirs)], rel=0.1)

"""docs/examples/likes counts each like once, although the service and Redwing are killed under load."""

import getpass
import os
import random
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
import yaml

from tests.harness.programs import run
from tests.harness.server import ROOT, free_port, wait_until

EXAMPLE = ROOT / "docs/examples/likes"
SETTINGS = {
    name: service["environment"]
    for name, service in yaml.safe_load((EXAMPLE / "compose.yaml").read_text())["services"].items()
}
PASSWORD = SETTINGS["redwing"]["REDWING_PASSWORD"]
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
POSTS = range(20)
CALLERS = 4


class Database:
    def __init__(self, folder, cleanup):
        self.port, self.socket = free_port(), folder / "mariadb.sock"
        common = ["--no-defaults", f"--datadir={folder}/mariadb", f"--user={getpass.getuser()}"]
        run("mariadb-install-db", *common, "--skip-test-db")
        listen = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.socket}"]
        process = cleanup.enter_context(subprocess.Popen(["/usr/sbin/mariadbd", *common, *listen, "--log-warnings=0"]))
        cleanup.callback(process.kill)
        wait_until(self.socket.exists)
        self.rows(
            "CREATE DATABASE {MARIADB_DATABASE};"
            "GRANT ALL ON {MARIADB_DATABASE}.* TO {MARIADB_USER} IDENTIFIED BY '{MARIADB_PASSWORD}'".format_map(
                SETTINGS["mariadb"]
            )
        )

    def rows(self, query):
        output = run("mariadb", "--no-defaults", f"--socket={self.socket}", "--skip-column-names", "-e", query)
        return {tuple(map(int, line.split())) for line in output.splitlines()}


class Service:
    def __init__(self, redwing, database, cleanup):
        self.port = free_port()
        url = SETTINGS["likes"]["SPRING_DATASOURCE_URL"].replace("mariadb:3306", f"127.0.0.1:{database.port}")
        self.environment = {
            **os.environ,
            **SETTINGS["likes"],
            "SPRING_DATA_REDIS_HOST": "127.0.0.1",
            "SPRING_DATA_REDIS_PORT": str(redwing.port),
            "SPRING_DATASOURCE_URL": url,
            "SERVER_ADDRESS": "127.0.0.1",
            "SERVER_PORT": str(self.port),
            "LIKES_WRITEEVERY": "20ms",
            "LOGGING_LEVEL_ROOT": "warn",
            "SPRING_MAIN_BANNERMODE": "off",
        }
        self.start()
        cleanup.callback(self.kill)

    def start(self):
        self.process = subprocess.Popen(
            ["java", *QUICK_JVM, "-jar", EXAMPLE / "target/likes.jar"], env=self.environment
        )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, method, path):
        """The answer's text, or None if the caller has to try again."""
        try:
            with urlopen(Request(f"http://127.0.0.1:{self.port}/posts/{path}", method=method), timeout=60) as answer:
                return answer.read()
        except HTTPError as error:
            if error.code != 503:
                raise
        except (OSError, HTTPException):
            pass
        return None


def call_until(finished, services, caller):
    """Likes and unlikes for users that no other caller has, and returns the (post, user) pairs that are left liked."""
    chance, liked = random.Random(caller), set()

    def insist(method, post, user):
        wait_until(lambda: chance.choice(services).ask(method, f"{post}/likes/{user}"), seconds=120)

    while not finished.wait(0.005):
        # Most pairs come once, so that no later request can repair a loss. A few users change their minds all the time.
        pair = chance.choice(POSTS), chance.randrange(chance.choice([2, 2**32 // CALLERS])) * CALLERS + caller
        if chance.random() < 0.7:
            insist("PUT", *pair)
            liked.add(pair)
        else:
            insist("DELETE", *pair)
            liked.discard(pair)
    return liked


def count_keys(redwing, *keys):
    with redwing.client() as client:
        client.call("AUTH", PASSWORD)
        return client.call("EXISTS", *keys)


def await_service(services):
    for service in services:
        wait_until(lambda service=service: service.ask("GET", "0/likes"), seconds=120)


def kill_at_random(redwing, services, kills):
    chance = random.Random(kills)
    for turn in range(kills):
        victims = [redwing] if turn % 2 else chance.sample(services, chance.randint(1, len(services)))
        time.sleep(chance.uniform(0.3, 1))
        wait_until(lambda: count_keys(redwing, "likes:batch"))
        for victim in victims:
            victim.kill()
        for victim in victims:
            victim.start()
        await_service(services)


def test_each_like_is_counted_once(start_server, tmp_path, cleanup, request):
    run("mvn", "--batch-mode", "--quiet", "package", cwd=EXAMPLE)
    redwing = start_server("--requirepass", PASSWORD)
    database = Database(tmp_path, cleanup)
    services = [Service(redwing, database, cleanup) for _ in range(2)]
    await_service(services)
    with pytest.raises(HTTPError, match="400"):
        services[0].ask("PUT", f"0/likes/{2**32}")

    finished = threading.Event()
    with ThreadPoolExecutor(CALLERS) as pool:
        callers = [pool.submit(call_until, finished, services, caller) for caller in range(CALLERS)]
        try:
            kill_at_random(redwing, services, request.config.getoption("--kills"))
        finally:
            finished.set()
    liked = set().union(*(caller.result() for caller in callers))
    wait_until(lambda: not count_keys(redwing, "likes:pending", "likes:batch"))

    totals = Counter(post for post, _ in liked)
    assert len(liked) > 100
    assert database.rows("SELECT post, user FROM likes.likes") == liked
    assert Counter(dict(database.rows("SELECT post, likes FROM likes.totals"))) == totals
    assert Counter({post: int(services[0].ask("GET", f"{post}/likes")) for post in POSTS}) == totals
    print(f"{len(liked)} likes were left, each counted once")

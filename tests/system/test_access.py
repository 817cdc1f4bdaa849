"""Passwords and users, where files, logs or restarts are involved. The replies are in tests/cases/acl.cases."""

import hashlib
import socket
import stat
import subprocess

import pytest

from tests.harness.resp import ReplyError
from tests.harness.server import NO_PERSISTENCE


@pytest.fixture
def acl_file(tmp_path):
    return tmp_path / "users.acl"


def test_an_acl_file_as_windows_saves_it(start_server, acl_file):
    acl_file.write_bytes(b"\xef\xbb\xbf# staff\r\n\r\n USER\tann  on >p ~a* +get (+set ~b)\r\nuser default off")
    with start_server(*NO_PERSISTENCE, "--aclfile", acl_file).client() as client:
        replies = client.pipeline([["GET", "a"], ["AUTH", "ann", "p"], ["GET", "a"], ["SET", "b", 1], ["GET", "b"]])
    assert [str(reply)[:6] for reply in replies] == ["NOAUTH", "OK", "None", "OK", "NOPERM"]


def test_a_comment_cannot_hide_the_rest_of_an_acl_file(start_server, acl_file):
    acl_file.write_bytes(b"# old Mac\ruser default off\r")
    with pytest.raises(RuntimeError, match=r"users\.acl:1: a carriage return inside the line"):
        start_server("--aclfile", acl_file)


def test_requirepass_holds_unless_the_file_defines_the_default_user(start_server, acl_file):
    acl_file.write_text("user ann on nopass\n")
    server = start_server(*NO_PERSISTENCE, "--aclfile", acl_file, "--requirepass", "pw")
    with server.client() as client:
        client.call("AUTH", "pw")
        client.call("ACL", "LOAD")
        with server.client() as stranger, pytest.raises(ReplyError, match="NOAUTH"):
            stranger.call("PING")
        acl_file.write_text("user default on >other +@all\n")
        client.call("ACL", "LOAD")
        assert client.call("AUTH", "other") == "OK"
    assert "take the place of requirepass" in server.log()


def test_saved_users_survive_a_restart_without_their_passwords(start_server, acl_file):
    acl_file.touch(0o640)
    server = start_server(*NO_PERSISTENCE, "--aclfile", acl_file)
    with server.client() as client:
        client.call("ACL", "SETUSER", "ann", "on", ">secret", "%R~a*", '~"', "&c", "+@read", "-get", "(+set ~b)")
        client.call("ACL", "SAVE")
        users = client.call("ACL", "LIST")
    assert "secret" not in acl_file.read_text()
    assert hashlib.sha256(b"secret").hexdigest() in acl_file.read_text()
    assert stat.S_IMODE(acl_file.stat().st_mode) == 0o640
    server.stop()
    server.start()
    with server.client() as client:
        assert client.call("ACL", "LIST") == users


@pytest.mark.parametrize("words", [[""], ["u", "+select|a b"], ["u", "(~a) ~* +@all)"], ["u", "(~a\n+@all)"]])
def test_what_would_not_read_back_the_same_is_refused(client, words):
    with pytest.raises(ReplyError):
        client.call("ACL", "SETUSER", *words)
    assert client.call("ACL", "USERS") == [b"default"]


def test_acl_load_is_all_or_nothing_and_ends_only_removed_users(start_server, acl_file):
    acl_file.write_text("user ann on nopass +ping\nuser bob on nopass +ping\n")
    server = start_server(*NO_PERSISTENCE, "--aclfile", acl_file)
    with server.client() as admin, server.client() as ann, server.client() as bob:
        ann.call("AUTH", "ann", "")
        bob.call("AUTH", "bob", "")
        acl_file.write_text("user ann on secret\nusr bob\nuser cy +nope\nuser di\nuser di\n")
        with pytest.raises(ReplyError) as refusal:
            admin.call("ACL", "LOAD")
        assert [f"users.acl:{line}:" in str(refusal.value) for line in range(1, 6)] == [True, True, True, False, True]
        assert "secret" not in str(refusal.value)
        assert bob.call("PING") == "PONG"

        acl_file.write_text("user ann on nopass +echo\n")
        admin.call("ACL", "LOAD")
        assert [str(reply)[:6] for reply in ann.pipeline([["ECHO", 1], ["PING"]])] == ["b'1'", "NOPERM"]
        with pytest.raises(ConnectionError):
            bob.call("PING")


def test_users_in_two_places_stop_the_start(start_server, acl_file):
    acl_file.touch()
    with pytest.raises(RuntimeError, match="both by aclfile and by 'user' lines"):
        start_server("--aclfile", acl_file, "--user", "ann")


def test_acl_pubsub_default_applies_to_users_declared_before_it(start_server):
    with start_server(*NO_PERSISTENCE, "--user", "ann", "--acl-pubsub-default", "allchannels").client(3) as client:
        assert client.call("ACL", "GETUSER", "ann")[b"channels"] == b"&*"


def test_the_log_replays_whatever_the_rights_are_now(start_server, tmp_path):
    server = start_server(directory=tmp_path)
    with server.client() as client:
        client.call("SET", "k", "v")
    server.kill()
    users = ["--user default off", "--user ann on >p +get ~k"]
    with start_server(*users, directory=tmp_path).client() as client:
        client.call("AUTH", "ann", "p")
        assert client.call("GET", "k") == b"v"


def test_a_consumer_named_streams_hides_no_key(client):
    client.call("ACL", "SETUSER", "u", "+@all", "~[A-Z]*")
    request = ["XREADGROUP", "COUNT", 1, "GROUP", "g", "streams", "STREAMS", "private", ">"]
    assert client.call("ACL", "DRYRUN", "u", *request) == b"User u has no permissions to access the 'private' key"


def test_acl_log_is_bounded(start_server):
    with start_server(*NO_PERSISTENCE, "--acllog-max-len", 2).client(3) as client:
        client.pipeline([["AUTH", name * 100_000, "p"] for name in "abc"])
        assert [entry[b"username"] for entry in client.call("ACL", "LOG")] == [b"c" * 4096, b"b" * 4096]
        assert client.info("stats")["acl_access_denied_auth"] == "3"


def test_an_http_request_is_dropped(server, client):
    with server.client() as browser:
        browser.socket.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k v\r\n")
        assert b"+OK" not in browser.socket.makefile("rb").read()
    assert client.call("EXISTS", "k") == 0


def test_passwords_reach_no_log_and_no_monitor(start_server):
    server = start_server(*NO_PERSISTENCE, "--loglevel", "debug", "--slowlog-log-slower-than", 0)
    requests = [
        ["CONFIG", "SET", "hz", 5, "requirepass", "secret", "tls-key-file-pass", "secret"],
        ["ACL", "SETUSER", "ann", "on", ">secret", "+@all"],
        ["ACL", "DRYRUN", "ann", "AUTH", "secret"],
        ["AUTH", "secret"],
        ["AUTH", "ann", "wrong secret"],
        ["HELLO", 2, "AUTH", "ann", "secret"],
    ]
    with server.client() as client, server.client() as monitor:
        monitor.call("MONITOR")
        client.pipeline([*requests, ["MULTI"], *requests, ["EXEC"], ["ECHO", "end"]])
        seen = [monitor.read()]
        while "end" not in seen[-1]:
            seen.append(monitor.read())
        slow = client.call("SLOWLOG", "GET", 100)
        assert len(slow) > 2 * len(requests)
        assert "secret" not in str([seen, slow, client.call("ACL", "LOG"), server.log()])


def test_requirepass_drops_other_passwords_only_when_it_changes(client):
    client.call("CONFIG", "SET", "requirepass", "first")
    client.call("ACL", "SETUSER", "default", ">second")
    with pytest.raises(ReplyError, match="CONFIG SET failed"):
        client.call("CONFIG", "SET", "requirepass", "third", "tls-cert-file", "missing", "tls-replication", "yes")
    client.call("CONFIG", "SET", "requirepass", "first")

    def accepted():
        return [word for word in ("first", "second", "third") if client.pipeline([["AUTH", word]]) == ["OK"]]

    assert accepted() == ["first", "second"]
    client.call("CONFIG", "SET", "requirepass", "third")
    assert accepted() == ["third"]
    client.call("ACL", "SETUSER", "default", "nopass")
    client.call("CONFIG", "SET", "requirepass", "third")
    assert accepted() == ["third"]


def test_protected_mode_refuses_all_but_loopback_until_there_is_a_password(server, client):
    own_addresses = subprocess.check_output(["hostname", "-I"], text=True).split()
    source = next((address for address in own_addresses if "." in address), None)
    if source is None:
        pytest.skip("this machine has no IPv4 address but loopback")

    def first_reply():
        with socket.create_connection(("127.0.0.1", server.port), 60, (source, 0)) as stranger:
            stranger.sendall(b"INCR n\r\n")
            return stranger.recv(1000)

    assert first_reply().startswith(b"-DENIED Redwing is running in protected mode")
    client.call("CONFIG", "SET", "requirepass", "pw")
    assert first_reply().startswith(b"-NOAUTH")
    client.call("CONFIG", "SET", "requirepass", "", "protected-mode", "no")
    assert first_reply() == b":1\r\n"

"""Which commands the tests have really sent. pytest leaves its list beside the server for the differential test."""

from pathlib import Path

from tests.harness.resp import Client, sent_commands


def command_names(client: Client) -> set[bytes]:
    """The server's commands, with subcommands as `config|get`."""
    return {name.lower() for name in client.call("COMMAND", "LIST")}


def executed_commands(client: Client) -> set[bytes]:
    return {name.removeprefix("cmdstat_").encode() for name in client.info("commandstats")}


def record_path(program: Path) -> Path:
    return program.with_name("sent-commands.txt")


def record_sent_commands(program: Path, known: set[bytes]) -> None:
    with record_path(program).open("ab") as record:
        record.writelines(name + b"\n" for name in sorted(sent_commands & known))


def recorded_commands(program: Path) -> set[bytes]:
    path = record_path(program)
    return set(path.read_bytes().split()) if path.exists() else set()

"""Checks of the command table as a whole."""

from tests.harness.coverage import command_names, executed_commands, recorded_commands
from tests.harness.resp import Client
from tests.harness.server import Server

COLUMNS = ("arity", "flags", "first key", "last key", "key step", "ACL categories")


def described(client: Client, name: bytes) -> list:
    row = client.call("COMMAND", "INFO", name)[0]
    return [sorted(cell) if isinstance(cell, list) else cell for cell in row[1 : 1 + len(COLUMNS)]]


def table_differences(ours: Server, theirs: Server) -> list[str]:
    """Where COMMAND INFO differs, for the commands that both servers have."""
    with ours.client() as mine, theirs.client() as reference:
        return [
            f"COMMAND INFO {name.decode()}, {column}: ours {our_cell}, Redis {their_cell}"
            for name in sorted(command_names(mine) & command_names(reference))
            for column, our_cell, their_cell in zip(
                COLUMNS, described(mine, name), described(reference, name), strict=True
            )
            if our_cell != their_cell
        ]


def unreached_commands(ours: Server) -> set[bytes]:
    """The commands that neither this run nor the last pytest run has sent."""
    with ours.client() as client:
        reached = executed_commands(client) | recorded_commands(ours.program)
        return command_names(client) - reached - {name.split(b"|")[0] for name in reached}

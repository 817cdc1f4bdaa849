"""A round: empty servers, seeded commands from some families in one mode, then a comparison of the data."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tests.differential.family import Family
from tests.differential.pair import Pair
from tests.differential.relaxations import Round, may_block, plan_for, tame
from tests.differential.steps import ScriptStep, Step, Transaction, exact
from tests.differential.wild import SHARED_KEYS, Together, Wild
from tests.harness.coverage import command_names
from tests.harness.resp import to_bytes
from tests.harness.server import Server

# Each mode, and the command that our server needs for it.
MODES = {"plain": b"echo", "multi": b"multi", "eval": b"eval", "notify": b"psubscribe"}
# Every class of event but key misses, which the probes would add to.
EVENTS = "KEAnocS"


@dataclass
class Comparison:
    ours: Server
    theirs: Server
    commands: set[bytes] = field(init=False)
    # Commands that a family made but our server does not have.
    lacking: set[bytes] = field(default_factory=set)

    def __post_init__(self) -> None:
        with self.ours.client() as ours, self.theirs.client() as theirs:
            self.commands = command_names(ours)
            self._only_theirs = command_names(theirs) - self.commands

    def has(self, name: bytes) -> bool:
        if name.lower() in self._only_theirs:
            self.lacking.add(name.lower())
            return False
        return True

    def run_round(self, families: list[Family], mode: str, protocol: int, seed: str, count: int) -> Round:
        state = Round()
        with Pair(self.ours, self.theirs, protocol, state, EVENTS if mode == "notify" else "") as pair:
            pair.add_command(b"FLUSHALL")
            for key, (name, *arguments) in SHARED_KEYS.items():
                if self.has(name.encode()):
                    pair.add_command(*map(to_bytes, (name, key, *arguments)))
            for step in self._steps(families, mode, Wild(seed), count, state):
                pair.add(step)
            pair.compare_data(self.commands)
        return state

    def _steps(self, families, mode: str, wild: Wild, count: int, state: Round) -> Iterator[Step | Transaction]:
        queued: list[Step] = []
        for _ in range(count):
            made = wild.pick(*families).generate(wild)
            if isinstance(made, Together):
                commands = [tamed for command in made if (tamed := tame(command, state))]
                if all(self.has(command[0]) for command in commands):
                    yield Step(exact(*commands))
                continue
            command = tame(made, state)
            if not command or not self.has(command[0]):
                continue
            plan = plan_for(command, state) or exact(command)
            if mode == "notify" and not plan.same_events:
                continue
            step = ScriptStep(plan) if mode == "eval" else Step(plan)
            if mode == "multi":
                queued.append(step)
                if wild.chance(0.3):
                    yield Transaction(queued)
                    queued = []
            elif not may_block(command):
                yield step
            elif self.has(b"multi"):
                yield Transaction([step])

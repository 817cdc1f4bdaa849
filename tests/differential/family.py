"""Finds the modules in families/ and compiles their grammars into command generators. README.md has the notation."""

import importlib
import itertools
import pkgutil
import re
from collections.abc import Callable

from tests.differential import families
from tests.differential.wild import SIZES, Command, Together, Wild, mutate
from tests.harness.resp import Word, to_bytes

Maker = Callable[[Wild], list[Word]]
TOKEN = re.compile(r"'[^']*'|\.\.\.|\*\*\*|#(?=[(a-z])|[\[\]()|]|(?:(?!\.\.\.|\*\*\*)[^\s\[\]()|])+")
MUTATED_SHARE = 0.12


def repeated(item: Maker, bulk: bool, counted: bool) -> Maker:
    def make(wild: Wild) -> list[Word]:
        times = wild.pick(*SIZES) if bulk else wild.pick(1, 1, 1, 2, 2, 3, 5)
        if bulk:
            wild.bulk_size, wild.bulk_integers = times, wild.chance(0.4)
        words = [word for _ in range(times) for word in item(wild)]
        if bulk:
            wild.bulk_size = 0
        return [times, *words] if counted else words

    return make


class Rule:
    """One line of a grammar, parsed by recursive descent into `make`."""

    def __init__(self, line: str, module) -> None:
        self._module = module
        self._tokens = TOKEN.findall(line)
        self.weight = float(self._tokens.pop(0)) if line[0].isdigit() else 1
        self.make = self._choice()
        if self._tokens:
            raise ValueError(f"{module.__name__}: unbalanced brackets in: {line}")

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.pop(0) if self._tokens and self._tokens[0] in wanted else None

    def _choice(self) -> Maker:
        choices = [self._sequence()]
        while self._take("|"):
            choices.append(self._sequence())
        return choices[0] if len(choices) == 1 else lambda wild: wild.pick(*choices)(wild)

    def _sequence(self) -> Maker:
        items = []
        while self._tokens and self._tokens[0] not in ("|", "]", ")"):
            counted = bool(self._take("#"))
            item = self._item()
            repeat = self._take("...", "***")
            items.append(repeated(item, repeat == "***", counted) if repeat else item)
        return lambda wild: [word for item in items for word in item(wild)]

    def _item(self) -> Maker:
        token = self._tokens.pop(0)
        if token in ("(", "["):
            inner = self._choice()
            if not self._take(")" if token == "(" else "]"):
                raise ValueError(f"{self._module.__name__}: a {token} is not closed")
            return inner if token == "(" else lambda wild: inner(wild) if wild.chance(0.4) else []
        if not token[0].islower():
            literal = [token.strip("'")]
            return lambda _: literal
        maker = getattr(self._module, token, None) or getattr(Wild, token)
        return lambda wild: list(made) if type(made := maker(wild)) in (list, tuple) else [made]


class Family:
    def __init__(self, name: str) -> None:
        module = importlib.import_module(f"{families.__name__}.{name}")
        lines = [line.strip() for line in module.COMMANDS.splitlines()]
        self.name = name
        self.modes: tuple[str, ...] | None = getattr(module, "MODES", None)
        self._keys = getattr(module, "KEYS", None) or tuple(f"{name}:{number}" for number in range(5))
        self._rules = [Rule(line, module) for line in lines if line and not line.startswith("# ")]
        self._cumulative_weights = list(itertools.accumulate(rule.weight for rule in self._rules))

    def generate(self, wild: Wild) -> Command | Together:
        wild.keys = self._keys
        words = wild.choices(self._rules, cum_weights=self._cumulative_weights)[0].make(wild)
        if isinstance(words[0], Together):
            return Together(*(tuple(map(to_bytes, command)) for command in words[0]))
        return tuple(map(to_bytes, mutate(wild, words) if wild.chance(MUTATED_SHARE) else words))


def family_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(families.__path__))

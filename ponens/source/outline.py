"""A module cut into the parts that evidence can depend on, each with a digest of its meaning.

A part's key is a module-level name, `Class.member`, `IMPORT` for what importing the module does, `DORMANT` for
top-level code that it skips, or `>>>name` for a docstring's examples. `digest_for` also answers a few questions
about a module as a whole.
"""

from bisect import bisect_right
from typing import Any

import msgspec

from ponens.files import digest
from ponens.source.spelling import Chain

IMPORT = "<import>"
WHOLE = "<whole>"
DORMANT = "<dormant>"
NAMES = "*"
EXISTS = "?"
EXAMPLES = ">>>"
CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "__attrs_post_init__", "__init_subclass__")
STEP = "+="
"""In `Part.stores`: the attribute goes up or down by a fixed step."""


class Part(msgspec.Struct, omit_defaults=True):
    """A name that is bound several times is one part, and can be of several kinds."""

    digest: str = ""
    line: int = 0
    is_function: bool = False
    is_class: bool = False
    is_data: bool = False
    chains: set[Chain] = set()
    header: set[Chain] = set()
    """What its decorators, defaults, annotations and bases name."""
    attributes: set[str] = set()
    handed_on: set[str] = set()
    writes: set[str] = set()
    imports: set[tuple[str, str, str]] = set()
    """The imports inside a function, or those that bind this name."""
    calls: tuple[str, ...] = ()
    """The last names of what it calls."""
    of_values: tuple[str, ...] = ()
    """The attributes that it reads of anything but a module-level name."""
    calls_values: bool = False
    """It calls something that it was given or looked up, so the source does not say what runs."""
    has_inner: bool = False
    """It defines a function or a lambda, which others may come to call."""
    stores: tuple[tuple[str, str], ...] = ()
    """Each attribute that it assigns, with the last name of the value, or with nothing if that is computed or given."""
    gives_values: bool = False
    """It returns or yields something."""
    members: list[str] = []
    keeps_state: bool = False
    changes_state: bool = False
    """It changes its object, an argument or something global."""
    sets_global: bool = False
    """It rebinds a global, and not as a cache would."""
    counts: set[str] = set()
    """The globals that it only steps up or down."""
    cached: bool = False
    """It has a decorator that may return a remembered result without running it."""
    memoised: bool = False
    """The decorator says so by its name."""
    remembers_elsewhere: bool = False
    """It may keep results in a library's cache, a file or a service."""
    is_hook: bool = False
    """pytest calls it outside any test."""
    reflects: bool = False
    """It reaches attributes by their names as text. Of a class: a base or decorator may do so with its members."""
    computes_names: bool = False
    """Unlike in `getattr(x, "name")`, the source does not show that text."""
    mixes: bool = False
    bases: list[Chain] = []
    customised: bool = False
    """Of a class: it has a decorator, a metaclass or other keywords."""
    derived: list[str] = []
    """Of `IMPORT`: the classes that are built by more than Python's own machinery, or may be."""


_SETS = ("chains", "header", "attributes", "handed_on", "writes", "imports", "counts")
_SEQUENCES = ("calls", "of_values", "stores", "members", "bases", "derived")


class Shared(dict[Any, Any]):
    """Gives the same object for all equal names, and for all equal tuples and frozen sets of them."""

    def __missing__(self, value: Any) -> Any:
        if type(value) is not str:
            value = type(value)(map(self.__getitem__, value))
        self[value] = value
        return value


class Outline(msgspec.Struct):
    """A module's parts by key, and where each is written. It is cached on disk from run to run."""

    parts: dict[str, Part]
    symbols: dict[str, list[int]]
    """The first lines of the definitions of each dotted name."""
    starts: list[int]
    owners: list[str]
    """The part that each stretch of lines, from its entry in `starts`, belongs to."""

    def freeze(self, shared: Shared) -> None:
        """Once it is built and stored. Parts say much the same, and sharing that saves most of their memory."""
        self.parts = {shared[key]: part for key, part in self.parts.items()}
        self.symbols = {shared[name]: lines for name, lines in self.symbols.items()}
        self.owners = list(map(shared.__getitem__, self.owners))
        for part in self.parts.values():
            for name in _SETS:
                setattr(part, name, shared[frozenset(getattr(part, name))])
            for name in _SEQUENCES:
                setattr(part, name, shared[tuple(getattr(part, name))])

    def owner(self, line: int) -> str:
        return self.owners[bisect_right(self.starts, line) - 1]

    def source(self, key: str, text: str) -> str:
        """The lines of the module's text that belong to a part."""
        lines = text.split("\n")
        spans = zip(self.owners, self.starts, (*self.starts[1:], len(lines) + 1), strict=True)
        return "".join(
            f"{line}\n" for owner, start, end in spans if owner == key for line in lines[start - 1 : end - 1]
        )

    def digest_for(self, key: str) -> str:
        """Empty for a name that the module does not have, so that its arrival counts as a change."""
        if part := self.parts.get(key):
            return part.digest
        if key.startswith(EXISTS):
            if key[1:] in self.parts:
                return "1"
            return ""
        if key == WHOLE:
            code = [f"{name}={part.digest}" for name, part in self.parts.items() if not name.startswith(EXAMPLES)]
            code += (self.digest_for(f"{name}.{NAMES}") for name, part in self.parts.items() if part.is_class)
            return digest(" ".join(sorted(code)))
        if key == NAMES:
            return digest(" ".join(sorted(name for name in self.parts if name.isidentifier())))
        if key.endswith("." + NAMES) and (owner := self.parts.get(key[:-2])):
            # The order of fields matters to a dataclass or an enumeration. That of methods does not.
            names = [name for name in owner.members if not name.startswith("test")]
            fields = [name for name in names if self.parts[key[:-1] + name].is_data]
            return digest(" ".join((*fields, *sorted(set(names) - set(fields)))))
        return ""


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")

"""Walking from a module-level name to the mutable objects behind it, without running any of their code."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any, Literal
from weakref import ref

from ponens.source.outline import is_dunder
from pytest_ponens import compat
from pytest_ponens.compat import address_of
from pytest_ponens.observe import real
from pytest_ponens.observe.holders import Holder, Names, Way

LARGE = 1000
"""A collection with more members is watched by its length and its newest member alone."""
_MOST_OBJECTS = 600
"""For each name. Instances that lie beyond are found at the end of the run, as strays."""

# These keep no results of the project's code, or lead to everything else in the process.
NOT_STATE = frozenset(
    {
        *("_abc", "_io", "_pytest", "asyncio", "hypothesis", "logging", "mock", "pluggy", "pytest", "pytest_ponens"),
        *("re", "threading", "typing", "typing_extensions", "unittest", "_frozen_importlib", "pathlib", "dataclasses"),
        "inspect",
    }
)
_NEVER_ENTERED = frozenset(
    {
        *("code", "frame", "traceback", "generator", "coroutine", "async_generator", "builtin_function_or_method"),
        *("getset_descriptor", "member_descriptor", "method_descriptor", "wrapper_descriptor", "ReferenceType"),
        *("GenericAlias", "UnionType", "_tuplegetter"),
    }
)
_DICTIONARIES = (dict, defaultdict, OrderedDict)
HAS_REFERENCES = 1 << 14  # Py_TPFLAGS_HAVE_GC
_PLAIN_SIZE = type("Plain", (), {}).__basicsize__

_Found = list[tuple[Any, Names]]
"""Objects, each with the names that lead to it."""


@dataclass(frozen=True, slots=True)
class _Kind:
    """What there is to look at in the instances of one type."""

    unnamed: Way | Literal["tuple", "fixed"] | None = None
    """How to read what they hold other than through their dictionary. A tuple and a fixed object cannot change."""
    has_class: bool = False
    """Their class may have state of its own."""
    has_dict: bool = False
    slots: Names = ()


@dataclass(slots=True)
class Visit:
    """What looking inside one object found."""

    value: object
    """Kept alive, so that no other object gets its address."""
    names: Names
    holders: list[Holder]
    found: list[tuple[Any, Names, _Kind]]


def package_of_type(kind: type) -> str:
    module = vars(kind).get("__module__")
    if type(module) is not str:
        return "builtins"
    return module.partition(".")[0]


def _unnamed_in(kind: type) -> Way | Literal["tuple", "fixed"] | None:
    if kind is FunctionType:
        return "function"
    if issubclass(kind, tuple):
        return "tuple"
    if kind in (frozenset, MethodType, property, classmethod, staticmethod):
        return "fixed"
    if kind in _DICTIONARIES:
        return "dictionary"
    if kind in (list, set, deque):
        return "collection"
    if kind.__basicsize__ > _PLAIN_SIZE or not kind.__dictoffset__:
        return "object"
    return None


def _kind_of(kind: type) -> _Kind | None:
    """None if its instances are never entered."""
    if issubclass(kind, type):
        return _Kind("class")
    ancestors = kind.__mro__
    package = package_of_type(kind)
    if not kind.__flags__ & HAS_REFERENCES or package in NOT_STATE or issubclass(kind, ModuleType | BaseException):
        return None
    if kind is compat.LAZY_IMPORT or any(base.__name__ in _NEVER_ENTERED for base in ancestors):
        return None
    if kind in (*_DICTIONARIES, MethodType, list, set, tuple, frozenset):
        return _Kind(_unnamed_in(kind), slots=_slots_of(kind))
    return _Kind(_unnamed_in(kind), True, kind.__dictoffset__ != 0, _slots_of(kind))


def _slots_of(kind: type) -> Names:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return tuple(name for name, value in members if type(value) is MemberDescriptorType and not is_dunder(name))


def _names_itself(function: FunctionType) -> bool:
    """It may then come to give itself an attribute."""
    code = function.__code__
    return code.co_name in code.co_names


def is_stateless(value: object) -> bool:
    """Quickly, for the commonest values."""
    if type(value) is FunctionType:
        has_state = value.__closure__ or value.__dict__ or value.__defaults__ or value.__kwdefaults__
        return not (has_state or _names_itself(value))
    if type(value) is tuple:
        # Python shares such constants as `()`, which would tie unrelated caches together.
        return not any(type(member).__flags__ & HAS_REFERENCES for member in value[:LARGE])
    return not type(value).__flags__ & HAS_REFERENCES or type(value) is ModuleType or type(value) is compat.LAZY_IMPORT


class Walker:
    """Finds the holders behind a value. `enter` is asked about each object, and says whether to look inside."""

    def __init__(self) -> None:
        self._kinds: dict[int, _Kind | None] = {}
        """By address, as a metaclass may define how its classes hash."""
        self._alive: dict[int, ref[type]] = {}

    def _learn(self, kind: type) -> None:
        # A class that a test made must be free to go, and another may then get its address.
        key, kinds = address_of(kind), self._kinds
        self._alive[key] = ref(kind, lambda _: kinds.pop(key, None))
        kinds[key] = _kind_of(kind)

    def _worth_entering(self, found: _Found) -> list[tuple[Any, Names, _Kind]]:
        kept = []
        for value, names in found:
            if (key := address_of(type(value))) not in self._kinds:
                self._learn(type(value))
            kind = self._kinds[key]
            if kind and not (kind.unnamed in ("function", "tuple") and is_stateless(value)):
                kept.append((value, names, kind))
        return kept

    def walk(
        self, start: object, names: Names, enter: Callable[[object, Names], bool], unchanged: Mapping[int, Visit]
    ) -> dict[int, Visit]:
        """By address, the objects that were entered, nearest first. `unchanged` has those of an earlier walk."""
        visits: dict[int, Visit] = {}
        pending = self._worth_entering([(start, names)])
        for value, names, kind in pending:
            if not enter(value, names):
                continue
            visit = unchanged.get(key := address_of(value))
            if visit is None or visit.names != names:
                visit = self._visit(value, kind, names)
            visits[key] = visit
            pending += visit.found
            if len(visits) == _MOST_OBJECTS:
                break
        return visits

    def _visit(self, value: Any, kind: _Kind, names: Names) -> Visit:
        holders: list[Holder] = []
        if kind.unnamed == "class":
            found = _in_class(value, names, holders)
        else:
            found = _in_instance(value, kind, names, holders)
        return Visit(value, names, holders, self._worth_entering(found))


def _in_class(value: type, names: Names, holders: list[Holder]) -> _Found:
    holders.append(holder := Holder(compat.class_dict(value), "class", names))
    members = ((str(name), member) for name, member in holder.before.items())
    found = [(member, (*names, name)) for name, member in members if callable(member) or not is_dunder(name)]
    return found + [(base, names) for base in type.__dict__["__bases__"].__get__(value)]


def _in_instance(value: Any, kind: _Kind, names: Names, holders: list[Holder]) -> _Found:
    attributes = None
    if kind.has_dict:
        # This may make the dictionary, which must not then pass for a gain.
        attributes = compat.instance_dict(value)
    inner = names + kind.slots
    members = _unnamed(value, kind, inner, holders)
    found: _Found = [(one, inner) for one in members if type(one).__flags__ & HAS_REFERENCES and one is not attributes]
    if kind.has_class:
        found.append((type(value), names))
    if attributes is None or (kind.unnamed == "function" and not (attributes or _names_itself(value))):
        return found
    if len(attributes) > LARGE:
        holders.append(Holder(attributes, "large", names))
        return found
    holders.append(holder := Holder(attributes, "function" if kind.unnamed == "function" else "attributes", names))
    named = ((name, one) for name, one in holder.before.items() if type(one).__flags__ & HAS_REFERENCES)
    return found + [(one, (*names, name)) for name, one in named if type(name) is str]


def _unnamed(value: Any, kind: _Kind, names: Names, holders: list[Holder]) -> Sequence[object]:
    """What an object holds other than under the names in its dictionary."""
    way = kind.unnamed
    if way is None:
        return ()
    if way == "tuple":
        return tuple.__getitem__(value, slice(LARGE))
    if way == "fixed":
        return real.gc.get_referents(value)[:LARGE]
    if way == "function":
        return (*(value.__closure__ or ()), *(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
    if way != "object" and len(value) > LARGE:
        holders.append(Holder(value, "large", names))
        return ()
    holders.append(holder := Holder(value, way, names))
    members: Sequence[object] = holder.before[: 2 * LARGE]
    return members

"""Finding the project's objects that outlive tests where nothing watches them, as when a library keeps them."""

import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import compress
from types import FrameType, ModuleType

from pytest_ponens.compat import address_of
from pytest_ponens.observe import real
from pytest_ponens.observe.contents import NOT_STATE, package_of_type

_STANDARD_REGISTRIES = ("logging", "codecs", "copyreg", "gettext", "_threading_local")


def _is_library(name: str) -> bool:
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names:
        return name in _STANDARD_REGISTRIES
    return package not in NOT_STATE and package not in ("ponens", "xdist", "execnet", "coverage", "__main__")


def _is_entered(kind: type) -> bool:
    """pytest's own objects lead to every test's parameters and tracebacks."""
    package = package_of_type(kind)
    return not issubclass(kind, ModuleType | FrameType) and (package not in NOT_STATE or package == "logging")


def strays(watched: Iterable[object], project: Collection[object]) -> Iterator[type]:
    """The types of what libraries and the `watched` objects lead to. `project` has the names of its modules."""
    modules = {name: vars(module) for name, module in list(sys.modules.items()) if type(module) is ModuleType}
    level = [*watched, *(names for name, names in modules.items() if name not in project and _is_library(name))]
    seen = set(map(address_of, (*level, *modules.values(), sys.modules)))
    entered: dict[int, bool] = {}
    while level:
        # The heap of a large framework is walked here, so each step is left to C.
        referents = list(filter(real.gc.is_tracked, real.gc.get_referents(*level)))
        by_address = dict(zip(map(address_of, referents), referents, strict=True))
        new = by_address.keys() - seen
        seen |= new
        level = list(map(by_address.__getitem__, new))
        kinds = list(map(address_of, map(type, level)))
        for address, kind in dict(zip(kinds, map(type, level), strict=True)).items():
            if address not in entered:
                entered[address] = _is_entered(kind)
                yield kind
        level = list(compress(level, map(entered.__getitem__, kinds)))
        level = [one for one in level if not (issubclass(type(one), type) and vars(one).get("__module__") in project)]

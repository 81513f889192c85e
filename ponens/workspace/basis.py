"""Storing what evidence stood on."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator

import msgspec

from ponens.bindings.model import Requirement
from ponens.source.bits import Masks
from ponens.source.closure import Closures
from ponens.source.graph import Node, Use
from ponens.source.modules import Modules, import_names
from ponens.source.outline import IMPORT, WHOLE, Outline, Part
from ponens.source.symbols import is_python, matching
from ponens.trace.store import Basis, File, Slice, Store, Unit
from ponens.workspace.contracts import CONTRACTS, contracts_in
from ponens.workspace.inputs import BYTES, GLOB, NOT_ONE_FILE, SOURCES, Inputs
from ponens.workspace.unwatched import Unwatched

UNSTABLE = "changed during the run"
LOCK_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock", "pylock*.toml", "requirements*.txt"),
    *("requirements/*.txt", "constraints*.txt"),
)
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


def declared_inputs(requirement: Requirement) -> list[Node]:
    """What the requirement itself says that its evidence stands on."""
    nodes = [(pattern, GLOB, Use.ITSELF) for pattern in requirement.files]
    nodes += [(requirement.model_file, BYTES, Use.ITSELF)] if requirement.model_file else []
    return nodes + [(code.file, BYTES, Use.ITSELF) for code in requirement.code if not is_python(code.file)]


def every_source(inputs: Inputs) -> list[Node]:
    """What code that could not be observed stands on."""
    return [(".", SOURCES, Use.ITSELF), *((path, WHOLE, Use.ITSELF) for path in inputs.sources)]


class BasisWriter:
    """Turns masks into stored objects. Make one only when every mask is computed, since pages grow until then."""

    def __init__(
        self,
        store: Store,
        closures: Closures,
        inputs: Inputs,
        test_side: Callable[[str], bool],
        unstable: Collection[str] = (),
    ) -> None:
        self._store = store
        self._pages = closures.pages
        self._inputs = inputs
        self._test_side = test_side
        self._unstable = unstable
        self._files: dict[int, str] = {}
        self._slices: dict[tuple[int, int, int], str] = {}
        self._bases: dict[tuple[str, ...], str] = {}

    def _file(self, page: int) -> str:
        if page not in self._files:
            path, keys = self._pages[page]
            test_side = self._test_side(path)
            if path in self._unstable:
                raw, digests = UNSTABLE, [UNSTABLE] * len(keys)
            else:
                raw = "" if all(key in NOT_ONE_FILE for key in keys) else self._inputs.raw(path)
                digests = [self._inputs.digest(path, key, test_side) for key in keys]
            self._files[page] = self._store.put(File(path, raw, tuple(keys), tuple(digests), test_side))
        return self._files[page]

    def _slice(self, key: tuple[int, int, int]) -> str:
        page, used, ran = key
        name = self._slices[key] = self._store.put(Slice(self._file(page), f"{used | ran:x}", f"{ran:x}"))
        return name

    def put(self, used: Masks, ran: Masks | None = None) -> str:
        """What ran counts as used."""
        ran, known = ran or {}, self._slices
        keys = [(page, used.get(page, 0), ran.get(page, 0)) for page in sorted(used | ran)]
        slices = tuple([known.get(key) or self._slice(key) for key in keys])
        if slices not in self._bases:
            self._bases[slices] = self._store.put(Basis(slices))
        return self._bases[slices]


class StaticBases:
    """Bases for evidence whose run was not watched: a symbol and all that it could call, read from the source."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._modules = Modules(import_names(inputs.project.files), inputs.sources)
        self._everything = every_source(inputs)

    def _imported(self, paths: Iterable[str]) -> set[str]:
        pending, found = list(paths), set()
        while pending:
            if (path := pending.pop()) not in found:
                found.add(path)
                pending += self._modules.packages_of(path)
                outline = self._inputs.outline(path, False)
                for part in outline.parts.values() if outline else ():
                    for _, module, attribute in part.imports:
                        pending += self._modules.loaded_by(f"{self._modules.absolute(path, module)}.{attribute}")
        return found

    def _with_contracts(self, path: str, outline: Outline) -> Outline:
        """A contract is code that runs: it can name constants and call helpers that the body never does."""
        parts = {}
        for name, stated in contracts_in(self._inputs.read(path) or b"").items():
            chains = {tuple(word.split(".")) for _, clause in stated for word in _DOTTED_NAME.findall(clause)}
            attributes = {word for _, clause in stated for word in re.findall(r"\.(\w+)", clause)}
            parts[CONTRACTS + name] = Part(is_function=True, chains=chains, attributes=attributes)
        return msgspec.structs.replace(outline, parts=outline.parts | parts)

    def _close(self, symbols: Iterable[Unit], others: Iterable[Node], contracts: bool) -> tuple[Closures, Masks]:
        symbols = list(symbols)
        python = self._imported(path for path, _ in symbols if is_python(path))
        outlines = {path: self._inputs.outline(path, False) for path in python}
        if contracts:
            outlines = {path: found and self._with_contracts(path, found) for path, found in outlines.items()}
        graph = Unwatched(outlines, self._modules, self._everything)
        nodes = list(others)
        for path, symbol in symbols:
            if not (found := outlines.get(path)):
                nodes.append((path, BYTES, Use.ITSELF))
                continue
            nodes.append((path, IMPORT, Use.RAN))
            for name in matching(symbol, found.symbols) or [symbol]:
                # A class stands for its members, and a nested function for the one around it.
                related = (key for key in found.parts if key.startswith(name + ".") or name.startswith(key + "."))
                nodes += [(path, key, Use.MAY_HAVE_RUN) for key in (name, *related)]
                nodes += graph.members(path, name)
        closures = Closures(graph)
        masks = closures.of(nodes)
        while contracts:
            owners = {(path, key.partition(".")[0]) for path, key in _units(closures, masks)}
            nodes += [
                (path, CONTRACTS + name, Use.MAY_HAVE_RUN)
                for path, name in sorted(owners)
                if (found := outlines.get(path)) and name in found.symbols
            ]
            before, masks = masks, closures.of(nodes)
            contracts = masks != before
        return closures, masks

    def reached(self, symbols: Iterable[Unit]) -> list[Unit]:
        """The functions that these symbols, or their contracts, could call. They are among them."""
        closures, masks = self._close(symbols, (), contracts=True)
        units = (unit for unit in _units(closures, masks) if not unit[1].startswith(CONTRACTS))
        return sorted(unit for unit in units if closures.graph.part(*unit).is_function)

    def put(
        self, store: Store, symbols: Iterable[Unit], others: Iterable[Node] = (), *, contracts: bool = False
    ) -> str:
        """`symbols` are (file, symbol) pairs as a requirement spells them; `others` are taken as they are."""
        closures, masks = self._close(symbols, others, contracts)
        return BasisWriter(store, closures, self._inputs, lambda _: False).put(masks)


def _units(closures: Closures, masks: Masks) -> Iterator[Unit]:
    for page, mask in masks.items():
        path, keys = closures.pages[page]
        yield from ((path, key) for position, key in enumerate(keys) if mask >> position & 1)

"""Storing what evidence stood on."""

from collections.abc import Callable, Collection, Iterable

from ponens.bindings.model import Requirement
from ponens.source.closure import Closures, Masks
from ponens.source.graph import Graph, Node, Observed, Use
from ponens.source.modules import Modules, import_names
from ponens.source.outline import IMPORT, WHOLE
from ponens.source.symbols import is_python, matching
from ponens.trace.store import Basis, File, Slice, Store, Unit
from ponens.workspace.inputs import BYTES, GLOB, NOT_ONE_FILE, SOURCES, Inputs

UNSTABLE = "changed during the run"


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

    def put(self, used: Masks, ran: Masks | None = None) -> str:
        names = []
        for page, mask in sorted(used.items()):
            if mask:
                key = page, mask, ran.get(page, 0) if ran else 0
                if key not in self._slices:
                    self._slices[key] = self._store.put(Slice(self._file(page), f"{mask:x}", f"{key[2]:x}"))
                names.append(self._slices[key])
        slices = tuple(names)
        if slices not in self._bases:
            self._bases[slices] = self._store.put(Basis(slices))
        return self._bases[slices]


class StaticBases:
    """Bases for evidence whose run was not watched: a symbol and all that it could call, read from the source."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._modules = Modules(import_names(inputs.project.files), inputs.sources)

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

    def put(self, store: Store, symbols: Iterable[Unit], others: Iterable[Node] = ()) -> str:
        """`symbols` are (file, symbol) pairs as a requirement spells them; `others` are taken as they are."""
        symbols = list(symbols)
        python = self._imported(path for path, _ in symbols if is_python(path))
        outlines = {path: self._inputs.outline(path, False) for path in python}
        at_import = {
            path: [(path, chain[0], Use.MAY_HAVE_RUN) for chain in found.parts[IMPORT].chains]
            for path, found in outlines.items()
            if found
        }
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
        closures = Closures(Graph(outlines, self._modules, Observed(at_import)))
        masks = closures.of(nodes)
        return BasisWriter(store, closures, self._inputs, lambda _: False).put(masks)

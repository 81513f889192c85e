"""Building the outline of a module from its source."""

import ast
import builtins
from collections import Counter

from ponens.files import digest
from ponens.source.outline import DORMANT, EXAMPLES, IMPORT, Outline, Part, is_dunder
from ponens.source.spelling import (
    Chain,
    Function,
    Import,
    blocks,
    callee,
    chain_of,
    first_line,
    imported,
    is_prose,
    parse,
)
from ponens.source.symbols import definitions
from ponens.source.uses import Uses, last_name, parameters, sounds_like_a_cache

# Decorators that neither remember results nor register what they decorate.
_TRANSPARENT = frozenset(
    {
        *("staticmethod", "classmethod", "property", "setter", "getter", "deleter", "abstractmethod", "overload"),
        *("override", "final", "wraps", "contextmanager", "asynccontextmanager", "fixture", "hookimpl"),
    }
)
_CACHING = frozenset({"cache", "lru_cache", "cached_property"})
_PYTEST = frozenset({"pytest", "mark", "mock", "patch", "unittest", "given", "example", "settings"})
_PLAIN_BASES = frozenset({"object", "Exception", "ValueError", "TypeError", "KeyError", "RuntimeError", "LookupError"})
# A fixed list, because digests must not vary with the Python that computes them.
_INERT_MODULES = frozenset(
    {
        *("abc", "argparse", "asyncio", "base64", "bisect", "collections", "contextlib", "copy", "csv", "dataclasses"),
        *("datetime", "decimal", "enum", "fractions", "functools", "hashlib", "heapq", "io", "itertools", "json"),
        *("logging", "math", "operator", "os", "pathlib", "pytest", "random", "re", "shutil", "statistics", "string"),
        *("subprocess", "sys", "tempfile", "textwrap", "threading", "time", "types", "typing", "unittest", "uuid"),
        "warnings",
    }
)
_SET_UP = ("pytest_", "pytestmark", "setup", "teardown", "setUp", "tearDown")


def is_autouse(function: Function) -> bool:
    keywords = (k for d in function.decorator_list if isinstance(d, ast.Call) for k in d.keywords)
    return any(k.arg == "autouse" and not (isinstance(k.value, ast.Constant) and not k.value.value) for k in keywords)


def _is_unannounced(function: Function) -> bool:
    """Whether it is a fixture that a test may get without naming the function."""
    calls = (d for d in function.decorator_list if isinstance(d, ast.Call) and callee(d)[-1:] == ("fixture",))
    return is_autouse(function) or any(keyword.arg == "name" for call in calls for keyword in call.keywords)


def _opaque_decorators(function: Function) -> list[str]:
    """The last names of the decorators that may remember its results or register it."""
    decorators = [callee(decorator) or ("",) for decorator in function.decorator_list]
    return [name[-1] for name in decorators if name[-1] not in _TRANSPARENT and name[0] not in _PYTEST]


def _has_call_in_defaults(function: Function) -> bool:
    defaults = (*function.args.defaults, *function.args.kw_defaults)
    return any(isinstance(inner, ast.Call) for default in defaults if default for inner in ast.walk(default))


def _base_name(base: ast.expr) -> Chain:
    """`Generic` for `Generic[T]`."""
    if isinstance(base, ast.Subscript):
        base = base.value
    return chain_of(base) or ("",)


def _is_dormant(node: ast.stmt) -> bool:
    """Whether it is an `if` whose body importing the module never enters."""
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            return True
        case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            return True
    return False


def _is_literal(node: ast.expr | None) -> bool:
    """Whether evaluating it can neither fail nor be noticed."""
    match node:
        case None | ast.Constant() | ast.UnaryOp(operand=ast.Constant(value=int() | float())):
            return True
        case ast.Tuple(elts) | ast.List(elts) | ast.Set(elts):
            return all(map(_is_literal, elts))
        case ast.Dict(keys, values):
            return all(isinstance(key, ast.Constant) for key in keys) and all(map(_is_literal, values))
        case ast.BinOp(left, ast.Mult() | ast.Add() | ast.Sub(), ast.Constant(value=int() | float())):
            return (
                not isinstance(getattr(left, "value", 0), str | bytes)
                and not hasattr(left, "elts")
                and _is_literal(left)
            )
        case ast.Call():
            return callee(node)[:1] == ("pytest",) and callee(node)[-1] != "importorskip"
    return False


class _Builder:
    """One pass over a module. Digests follow the order in which tokens are added, so that order must not change."""

    def __init__(self, test_side: bool) -> None:
        self.test_side = test_side
        self.parts: dict[str, Part] = {}
        self.effects = self.uses()
        self.imports: set[tuple[str, str, str]] = set()
        self.lazy: set[tuple[str, str, str]] = set()
        self.early: set[str] = set()
        self.derived: list[str] = []
        self.needed: set[Chain] = set()
        self.spans: list[tuple[int, str]] = [(0, IMPORT)]
        self.bindings: Counter[str] = Counter()

    def uses(self) -> Uses:
        return Uses(annotations=not self.test_side)

    def part(self, key: str, line: int, *spelled: Uses) -> Part:
        part = self.parts.get(key)
        if part is None:
            part = self.parts[key] = Part(line=line)
            owner, _, member = key.rpartition(".")
            if owner in self.parts:
                self.parts[owner].members.append(member)
        part.digest = digest(part.digest + " ".join([" ".join(uses.out) for uses in spelled if uses.out]))
        for uses in spelled:
            part.attributes |= uses.attributes
            part.handed_on |= uses.handed_on
            part.writes |= uses.writes
        return part

    def block(self, statements: list[ast.stmt], prefix: str, conditional: bool = False) -> None:
        for statement in statements:
            if isinstance(statement, Function):
                self.function(statement, prefix, conditional)
            elif isinstance(statement, ast.ClassDef):
                self.cls(statement, prefix)
            elif isinstance(statement, Import):
                self.import_(statement, prefix, conditional)
            elif isinstance(statement, ast.If) and not prefix and _is_dormant(statement):
                self.dormant(statement)
            elif inner := blocks(statement):
                self.compound(statement, inner, prefix)
            elif not is_prose(statement):
                self.simple(statement, prefix, conditional)

    def need(self, prefix: str, chains: set[Chain]) -> None:
        """Names that are looked up at this point of the import."""
        self.needed |= chains
        self.early.update(
            prefix + name for name, *_ in chains if prefix + name not in self.parts and name not in self.parts
        )

    def effect(self, prefix: str, uses: Uses, *, holds: bool = True) -> None:
        self.effects.out += (prefix, *uses.out)
        self.need(prefix, uses.chains)
        if holds:
            self.effects.chains |= uses.chains
        self.effects.attributes |= uses.attributes
        if prefix:
            self.effects.attributes.update(chain[0] for chain in uses.chains)
        self.effects.handed_on |= uses.handed_on
        self.effects.writes |= uses.writes

    def function(self, node: Function, prefix: str, conditional: bool) -> None:
        key = prefix + node.name
        header, body = self.uses(), self.uses()
        if header.annotations:
            header.generic(node, ("body",))
        else:
            header.generic(node, ("body", "returns"))
        body.block(node.body)
        part = self.part(key, first_line(node), header, body)
        local = (body.bound | parameters(node)) - body.declared
        part.is_function = True
        part.chains |= {chain for chain in body.chains if chain[0] not in local}
        part.header |= header.chains
        part.imports |= body.imports
        part.calls = tuple(sorted({*part.calls, *body.calls}))
        of_locals = (name for chain in body.chains if chain[0] in local for name in chain[1:])
        part.of_values = tuple(sorted({*part.of_values, *body.of_values, *of_locals}))
        part.gives_values |= body.gives_values
        part.has_inner |= body.has_inner
        part.stores = tuple(sorted({*part.stores, *body.stores}))
        values = {"", *body.variables, *parameters(node)}
        if "classmethod" in map(last_name, node.decorator_list) and "cls" not in body.variables:
            values.discard("cls")
        part.calls_values |= not body.called_names.isdisjoint(values)
        part.computes_names |= body.computes_names
        part.reflects |= body.reflects
        part.keeps_state |= body.keeps_state
        part.changes_state |= bool(body.declared or body.altered - body.bound)
        part.sets_global |= bool(body.declared & body.bound) and not body.keeps_state
        part.counts |= (body.declared & body.bound) - body.assigned
        if prefix:
            part.attributes.update(chain[0] for chain in header.chains)
        self.need(prefix, header.chains)
        self.spans += [(first_line(node), key), ((node.end_lineno or 0) + 1, IMPORT)]
        others = _opaque_decorators(node)
        part.cached |= bool(others)
        part.memoised |= any(map(sounds_like_a_cache, others))
        part.remembers_elsewhere |= body.uses_a_cache or any(map(sounds_like_a_cache, set(others) - _CACHING))
        if _has_call_in_defaults(node) or not _CACHING.issuperset(others):
            self.effect(prefix, header)
        elif conditional:
            self.effects.out.append(key)
        if self.test_side and not prefix and (node.name.startswith(_SET_UP) or _is_unannounced(node)):
            # pytest calls these for every test in scope, so each test depends on their being there.
            self.effects.out.append(key)
            self.effects.chains.add((key,))
            part.is_hook |= node.name.startswith("pytest_")
            part.cached |= part.is_hook

    def cls(self, node: ast.ClassDef, prefix: str) -> None:
        key = prefix + node.name
        header = self.uses()
        header.generic(node, ("body",))
        part = self.part(key, first_line(node), header)
        part.is_class = True
        part.header |= header.chains
        part.bases += map(_base_name, node.bases)
        part.customised |= bool(node.decorator_list or node.keywords)
        part.mixes |= len(node.bases) > 1
        marks = all(callee(decorator)[:1] == ("pytest",) for decorator in node.decorator_list)
        part.reflects |= not marks or bool(node.keywords) or any(callee(base) != ("object",) for base in node.bases)
        plain = marks and not node.keywords and all(".".join(callee(base)) in _PLAIN_BASES for base in node.bases)
        if not plain and not (self.test_side and node.name.startswith("Test")):
            self.effect(prefix, header, holds=False)
            self.derived.append(key)
        self.block(node.body, key + ".")
        part.digest = digest(" ".join((part.digest, *self.implicit_members(node, part))))

    def implicit_members(self, node: ast.ClassDef, part: Part) -> list[str]:
        """Those that Python and pytest call without anything naming them."""
        implicit = [name for name in part.members if is_dunder(name) or (self.test_side and name.startswith(_SET_UP))]
        for method in (statement for statement in node.body if isinstance(statement, Function)):
            is_abstract = any(callee(decorator)[-1:] == ("abstractmethod",) for decorator in method.decorator_list)
            if is_abstract or (self.test_side and _is_unannounced(method)):
                implicit.append(method.name)
        return sorted(implicit)

    def import_(self, node: Import, prefix: str, conditional: bool) -> None:
        for binding in imported(node):
            name, module, attribute = binding
            self.imports.add(binding)
            if getattr(node, "is_lazy", False):
                self.lazy.add(binding)
            if conditional or name == "*":
                self.effects.out.append(f"{module}:{attribute}")
            if name != "*" and binding not in (known := self.parts.get(prefix + name, Part())).imports:
                spelled = self.uses()
                if attribute == ".":
                    module = name
                spelled.binding(name, module, attribute)
                # `import a.b` and `import a.c` bind the same thing.
                if not (attribute == "." and any(other[2] == "." for other in known.imports)):
                    self.part(prefix + name, node.lineno, spelled)
                self.parts[prefix + name].imports.add(binding)

    def compound(self, node: ast.stmt, inner: list[list[ast.stmt]], prefix: str) -> None:
        head = self.uses()
        head.generic(node, ("body", "orelse", "finalbody", "handlers", "cases"))
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            head.generic(clause, ("body",))
        if getattr(node, "finalbody", None):
            head.out.append("finally")
        self.effect(prefix, head)
        self.data(head, node, prefix)
        for block in inner:
            self.block(block, prefix, conditional=True)
            self.effects.out.append("]")

    def dormant(self, node: ast.If) -> None:
        uses = self.uses()
        uses.generic(node, ("orelse",))
        self.part(DORMANT, node.lineno, uses)
        self.needed.add(chain_of(node.test) or ("__name__",))
        self.block(node.orelse, "", conditional=True)

    def data(self, uses: Uses, node: ast.stmt, prefix: str) -> None:
        for name in sorted(uses.bound):
            part = self.part(prefix + name, node.lineno, uses)
            part.is_data = True
            part.chains |= uses.chains
            part.cached |= any(sounds_like_a_cache(word) for chain in uses.chains for word in chain)
            if prefix:
                part.attributes.update(chain[0] for chain in uses.chains)
            self.bindings[prefix + name] += 1

    def simple(self, node: ast.stmt, prefix: str, conditional: bool) -> None:
        uses = self.uses()
        if isinstance(node, ast.AnnAssign) and prefix:
            # In a class an annotation may declare a field.
            uses.generic(node)
        else:
            uses.spell(node)
        self.data(uses, node, prefix)
        keys = [prefix + name for name in uses.bound]
        plain = isinstance(node, ast.Assign | ast.AnnAssign) and not uses.writes and _is_literal(node.value)
        implicit = self.test_side and not prefix and any(key.startswith(_SET_UP) for key in keys)
        implicit |= "__lazy_modules__" in keys
        if conditional or implicit or not plain or any(self.bindings[key] > 1 for key in keys):
            self.effect(prefix, uses)
        else:
            self.need(prefix, uses.chains)

    def examples(self, name: str, node: ast.Module | ast.ClassDef | Function) -> None:
        if EXAMPLES not in (ast.get_docstring(node, clean=False) or ""):
            return
        uses = self.uses()
        for source, expected in doctest_examples(ast.get_docstring(node) or ""):
            if tree := parse(source):
                uses.out.append(expected)
                uses.block(tree.body)
            else:
                uses.out.append(source + expected)
                uses.block([])
        part = self.part(EXAMPLES + name, node.body[0].lineno, uses)
        part.is_function, part.chains, part.imports = True, uses.chains, uses.imports

    def finish(self, tree: ast.Module) -> Outline:
        self.block(tree.body, "")
        symbols: dict[str, list[int]] = {}
        self.examples("", tree)
        for name, node in definitions(tree):
            symbols.setdefault(name, []).append(first_line(node))
            self.examples(name, node)
        telling = {f"{module}:{name}" for _, module, name in self.imports if module.split(".")[0] not in _INERT_MODULES}
        self.effects.out += sorted(telling)
        # A lazy import runs its module later or never.
        self.effects.out += sorted(f"lazy:{module}:{name}" for _, module, name in self.lazy)
        # Moving a definition below the code that needs it changes no part, yet breaks the import.
        self.effects.out += sorted(f"early:{name}" for name in self.early if name in self.parts)
        part = self.part(IMPORT, 1, self.effects)
        part.chains, part.imports, part.derived = self.effects.chains, self.imports, self.derived
        part.header = {chain for chain in self.needed if chain[0] in self.parts or not hasattr(builtins, chain[0])}
        return Outline(self.parts, symbols, [line for line, _ in self.spans], [key for _, key in self.spans])


def doctest_examples(text: str) -> list[tuple[str, str]]:
    """Each example's source, and its expected output with its options."""
    import doctest  # brings in pdb and unittest

    try:
        return [(e.source, e.want + str(sorted(e.options.items()))) for e in doctest.DocTestParser().get_examples(text)]
    except ValueError:
        return [("", text)]


def outline(source: bytes, test_side: bool) -> Outline | None:
    """None for source that cannot be analysed; whoever depends on it then depends on its bytes."""
    if (tree := parse(source)) is None:
        return None
    try:
        return _Builder(test_side).finish(tree)
    except RecursionError:
        return None

"""A module cut into the parts that evidence can stand on, each with a digest of its meaning.

A part's key is a module-level name, `Class.member`, `IMPORT` for what importing the module does, `DORMANT` for
top-level code that it skips, or `>>>name` for a docstring's examples. `digest_for` also answers a few questions
about a module as a whole.
"""

import ast
import builtins
from bisect import bisect_right
from collections import Counter

import msgspec

from ponens.files import digest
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
from ponens.source.uses import Uses, sounds_like_a_cache

IMPORT = "<import>"
WHOLE = "<whole>"
DORMANT = "<dormant>"
NAMES = "*"
EXISTS = "?"
EXAMPLES = ">>>"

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
    reflects: bool = False
    """It reaches attributes by computed name. Of a class: a base or decorator may do so with its members."""
    mixes: bool = False
    bases: list[Chain] = []
    customised: bool = False
    """Of a class: it has a decorator, a metaclass or other keywords."""
    derived: list[str] = []
    """Of `IMPORT`: the classes that are built by more than Python's own machinery, or may be."""


class Outline(msgspec.Struct):
    parts: dict[str, Part]
    symbols: dict[str, list[int]]
    """The first lines of the definitions of each dotted name."""
    starts: list[int]
    owners: list[str]
    """The part that each stretch of lines, from its entry in `starts`, belongs to."""

    def owner(self, line: int) -> str:
        return self.owners[bisect_right(self.starts, line) - 1]

    def digest_for(self, key: str) -> str:
        """Empty for a name that the module does not have, so that its arrival counts as a change."""
        if part := self.parts.get(key):
            return part.digest
        if key.startswith(EXISTS):
            return "1" if key[1:] in self.parts else ""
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


def is_autouse(function: Function) -> bool:
    keywords = (k for d in function.decorator_list if isinstance(d, ast.Call) for k in d.keywords)
    return any(k.arg == "autouse" and not (isinstance(k.value, ast.Constant) and not k.value.value) for k in keywords)


def _is_unannounced(function: Function) -> bool:
    """Whether it is a fixture that a test may get without naming the function."""
    calls = (d for d in function.decorator_list if isinstance(d, ast.Call) and callee(d)[-1:] == ("fixture",))
    return is_autouse(function) or any(keyword.arg == "name" for call in calls for keyword in call.keywords)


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
    def __init__(self, test_side: bool) -> None:
        self.test_side = test_side
        self.parts: dict[str, Part] = {}
        self.effects = self.uses()
        self.imports: set[tuple[str, str, str]] = set()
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
        self.effects.chains |= uses.chains if holds else set()
        self.effects.attributes |= uses.attributes | ({chain[0] for chain in uses.chains} if prefix else set())
        self.effects.handed_on |= uses.handed_on
        self.effects.writes |= uses.writes

    def function(self, node: Function, prefix: str, conditional: bool) -> None:
        key = prefix + node.name
        header, body = self.uses(), self.uses()
        header.generic(node, ("body",) if header.annotations else ("body", "returns"))
        body.block(node.body)
        part = self.part(key, first_line(node), header, body)
        arguments = node.args
        parameters = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg)
        local = (body.bound | {parameter.arg for parameter in parameters if parameter}) - body.declared
        part.is_function = True
        part.chains |= {chain for chain in body.chains if chain[0] not in local}
        part.header |= header.chains
        part.imports |= body.imports
        part.reflects |= body.reflects
        part.keeps_state |= body.keeps_state
        part.changes_state |= bool(body.declared or body.altered - body.bound)
        part.sets_global |= bool(body.declared & body.bound) and not body.keeps_state
        part.counts |= (body.declared & body.bound) - body.assigned
        if prefix:
            part.attributes.update(chain[0] for chain in header.chains)
        self.need(prefix, header.chains)
        self.spans += [(first_line(node), key), ((node.end_lineno or 0) + 1, IMPORT)]
        decorators = [callee(decorator) or ("",) for decorator in node.decorator_list]
        others = [name[-1] for name in decorators if name[-1] not in _TRANSPARENT and name[0] not in _PYTEST]
        part.cached |= bool(others)
        part.memoised |= any(map(sounds_like_a_cache, others))
        defaults = (*arguments.defaults, *arguments.kw_defaults)
        calls = any(isinstance(inner, ast.Call) for default in defaults if default for inner in ast.walk(default))
        if calls or not _CACHING.issuperset(others):
            self.effect(prefix, header)
        elif conditional:
            self.effects.out.append(key)
        if self.test_side and not prefix and (node.name.startswith(_SET_UP) or _is_unannounced(node)):
            # pytest calls these for every test in scope, so each test stands on their being there.
            self.effects.out.append(key)
            self.effects.chains.add((key,))
            part.cached |= node.name.startswith("pytest_")

    def cls(self, node: ast.ClassDef, prefix: str) -> None:
        key = prefix + node.name
        header = self.uses()
        header.generic(node, ("body",))
        part = self.part(key, first_line(node), header)
        part.is_class = True
        part.header |= header.chains
        part.bases += [
            chain_of(base.value if isinstance(base, ast.Subscript) else base) or ("",) for base in node.bases
        ]
        part.customised |= bool(node.decorator_list or node.keywords)
        part.mixes |= len(node.bases) > 1
        marks = all(callee(decorator)[:1] == ("pytest",) for decorator in node.decorator_list)
        part.reflects |= not marks or bool(node.keywords) or any(callee(base) != ("object",) for base in node.bases)
        plain = marks and not node.keywords and all(".".join(callee(base)) in _PLAIN_BASES for base in node.bases)
        if not plain and not (self.test_side and node.name.startswith("Test")):
            self.effect(prefix, header, holds=False)
            self.derived.append(key)
        self.block(node.body, key + ".")
        # Python and pytest call these without anything naming them.
        implicit = [name for name in part.members if is_dunder(name) or (self.test_side and name.startswith(_SET_UP))]
        for method in (statement for statement in node.body if isinstance(statement, Function)):
            is_abstract = any(callee(decorator)[-1:] == ("abstractmethod",) for decorator in method.decorator_list)
            implicit += [method.name] if is_abstract or (self.test_side and _is_unannounced(method)) else []
        part.digest = digest(" ".join((part.digest, *sorted(implicit))))

    def import_(self, node: Import, prefix: str, conditional: bool) -> None:
        for binding in imported(node):
            name, module, attribute = binding
            self.imports.add(binding)
            if conditional or name == "*":
                self.effects.out.append(f"{module}:{attribute}")
            if name != "*" and binding not in (known := self.parts.get(prefix + name, Part())).imports:
                spelled = self.uses()
                spelled.binding(name, name if attribute == "." else module, attribute)
                # `import a.b` and `import a.c` bind the same thing.
                if not (attribute == "." and any(other[2] == "." for other in known.imports)):
                    self.part(prefix + name, node.lineno, spelled)
                self.parts[prefix + name].imports.add(binding)

    def compound(self, node: ast.stmt, inner: list[list[ast.stmt]], prefix: str) -> None:
        head = self.uses()
        head.generic(node, ("body", "orelse", "finalbody", "handlers", "cases"))
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            head.generic(clause, ("body",))
        head.out += ["finally"] if getattr(node, "finalbody", None) else []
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
        if conditional or implicit or not plain or any(self.bindings[key] > 1 for key in keys):
            self.effect(prefix, uses)
        else:
            self.need(prefix, uses.chains)

    def examples(self, name: str, node: ast.Module | ast.ClassDef | Function) -> None:
        if EXAMPLES not in (ast.get_docstring(node, clean=False) or ""):
            return
        uses = self.uses()
        for source, expected in doctest_examples(ast.get_docstring(node) or ""):
            tree = parse(source)
            uses.out.append(expected if tree else source + expected)
            uses.block(tree.body if tree else [])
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
    tree = parse(source)
    try:
        return _Builder(test_side).finish(tree) if tree else None
    except RecursionError:
        return None

"""Statements with their names taken out, so that a renamed or moved one can be recognised."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ponens.source.spelling import Chain, Function, Import, Speller, blocks, chain_of, imported, is_prose
from ponens.source.suite.catalog import Binding, Definition, Guard, Module, Reference, stored_names
from ponens.source.uses import MUTATORS, last_name, root_of

SELF = "self"
RESULT = ("()",)
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_CATCHES = re.compile(r"raises|suppress|warns|fail", re.IGNORECASE)
_MAY_CATCH = re.compile(r"expect|raises|error|fail|warn|outcome|ctx|context|cm$", re.IGNORECASE)
_EXPECTS = frozenset({"raises", "warns", "assertRaises", "assertRaisesRegex", "assertWarns", "deprecated_call"})
_SETTERS = frozenset({"setattr", "delattr", "setitem", "delitem", "exec", "eval"})
# Methods of well-known objects after which the object is not as it was.
_CHANGERS = MUTATORS | {
    *("setattr", "delattr", "setitem", "delitem", "setenv", "delenv", "chdir", "start", "stop", "close", "send"),
    *("read", "readline", "readlines", "readouterr", "seek", "truncate", "write", "write_text", "write_bytes"),
    *("unlink", "touch", "put", "get_nowait", "reset_mock", "configure_mock"),
    *("__setattr__", "__delattr__", "__setitem__", "__delitem__", "__init__", "__enter__", "__next__"),
}


@dataclass(eq=False, slots=True)
class Line:
    """One statement, or the head of a compound one. `tokens` has `%` for each local and `@` for each reference."""

    node: ast.AST
    tokens: str = ""
    locals: list[str] = field(default_factory=list)
    """A name in a nested function has the number of its scope in front, and an attribute of `self` a dot."""
    references: list[Reference] = field(default_factory=list)
    blocks: list[list["Line"]] = field(default_factory=list)
    aliases: list[str | None] = field(default_factory=list)
    """The `as` names of a `with`."""
    binds: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    stores: list[Reference | str] = field(default_factory=list)
    """The references and locals that it assigns into."""
    changes: list[Reference | str] = field(default_factory=list)
    """Those on which it calls a method that sounds as if it changes them."""
    is_check: bool = False
    catches: bool = False
    """Whether an exception in its first block may go no further."""

    @property
    def signature(self) -> str:
        return " ".join((self.tokens, *(reference.label for reference in self.references)))


def flatten(lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        yield line
        for block in line.blocks:
            yield from flatten(block)


def parameters_of(arguments: ast.arguments) -> list[tuple[str, str, ast.expr | None]]:
    """The name, the kind and the default of each."""
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + list(arguments.defaults)
    found = [(one.arg, "", default) for one, default in zip(positional, defaults, strict=True)]
    found += [(one.arg, "=", default) for one, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
    return found + [(one.arg, kind, None) for one, kind in ((arguments.vararg, "*"), (arguments.kwarg, "**")) if one]


@dataclass
class _Scope:
    names: dict[str, str]
    """A local's name in a Line or, after `$`, the very token that stands for it."""
    imports: dict[str, Binding] = field(default_factory=dict)
    is_class: bool = False


def _statements(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        yield statement
        for block in () if isinstance(statement, Function | ast.ClassDef) else blocks(statement):
            yield from _statements(block)


def is_borrowing(node: ast.AST) -> bool:
    """Whether it assigns what a dotted name holds, or what a function gives that is asked for nothing in particular."""
    match node:
        case ast.Assign([ast.Name()], ast.Call(called, [], [])):
            return chain_of(called) is not None and last_name(called).islower()
        case ast.Assign([ast.Name()], value):
            return chain_of(value) is not None
    return False


def _fails(handler: ast.ExceptHandler) -> bool:
    match handler.body:
        case [ast.Expr(ast.Call(called))]:
            return last_name(called) == "fail"
    return False


def _is_expectation(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in _EXPECTS


class LineSpeller(Speller):
    """Spells the statements of one definition."""

    def __init__(self, module: Module, owner: Definition | None = None, itself: str = "") -> None:
        super().__init__(annotations=False)
        self._module = module
        self._owner = owner
        self._scopes = [_Scope({itself: "$itself"} if itself else {}, is_class=True)]
        self._numbered = 0
        self._line = Line(ast.Pass())
        self._borrowed: dict[str, Reference] = {}
        """Locals that may be another name for something shared, as in `settings = get_settings()`."""

    # Names.

    def _meaning(self, chain: Chain) -> Reference | str:
        innermost = self._scopes[-1]
        for scope in reversed(self._scopes):
            if scope is innermost or not scope.is_class:
                if chain[0] in scope.names:
                    return scope.names[chain[0]]
                if chain[0] in scope.imports:
                    return self._module.catalog.follow(self._module, scope.imports[chain[0]], chain)
        if self._owner and not self._numbered and (member := self._owner.members.get(chain[0])):
            return Reference(chain, member, chain[1:], member)
        return self._module.catalog.resolve(self._module, chain)

    def _name(self, chain: Chain) -> None:
        meaning, line = self._meaning(chain), self._line
        line.attributes.update(chain[1:])
        if isinstance(meaning, Reference):
            self.refer(meaning)
        elif meaning.startswith("$"):
            self.out.append(".".join((meaning, *chain[1:])))
        elif meaning == SELF and chain[1:]:
            line.locals.append("." + chain[1])
            self.out.append(".".join(("%", *chain[2:])))
        else:
            line.locals.append(meaning)
            self.out.append(".".join(("%", *chain[1:])))

    def refer(self, reference: Reference) -> None:
        self._line.references.append(reference)
        self.out.append("@")

    def _bind(self, name: str) -> None:
        meaning = self._meaning((name,))
        if isinstance(meaning, str):
            self._line.binds.add(meaning)
        elif self._numbered:
            self._line.stores.append(meaning)
        else:
            # Another name that the same top-level statement binds is a definition of its own.
            self.out.append("_")
            return
        self._name((name,))

    def _subject(self, node: ast.expr) -> list[Reference | str]:
        """The name at the start of `a.b[0].c`. If it is only called, as in `a().b`, it is marked as a RESULT."""
        is_called, start = False, node if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) else None
        while not (chain := chain_of(node)) and node is not root_of(node):
            is_called = isinstance(node, ast.Call)
            node = node.func if isinstance(node, ast.Call) else getattr(node, "value", node)
        meaning = self._meaning(chain) if chain else None
        meaning = self._borrowed.get(meaning, meaning) if isinstance(meaning, str) and node is not start else meaning
        if is_called and isinstance(meaning, Reference):
            meaning = meaning._replace(rest=RESULT)
        return [meaning] if meaning else []

    def on_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Load):
            self._name((node.id,))
        else:
            self._bind(node.id)

    def on_Attribute(self, node: ast.Attribute) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._line.stores += self._subject(node)
        if chain := chain_of(node):
            self._name(chain)
        else:
            self._line.attributes.add(node.attr)
            self.generic(node)

    def on_Subscript(self, node: ast.Subscript) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._line.stores += self._subject(node)
        self.generic(node)

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        self._line.changes += self._subject(node.target)
        self.generic(node)

    def on_Constant(self, node: ast.Constant) -> None:
        super().on_Constant(node)
        if isinstance(node.value, str) and node.value.isidentifier():
            self._line.attributes.add(node.value)

    def on_Call(self, node: ast.Call) -> None:
        called = last_name(node.func)
        self._line.calls.add(called)
        if isinstance(node.func, ast.Attribute):
            self._line.changes += self._subject(node.func.value) if called in _CHANGERS else ()
        elif called == "next" and node.args:
            self._line.changes += self._subject(node.args[0])
        elif called in _SETTERS:
            self._line.stores += (self._subject(node.args[0]) if node.args else []) or self._subject(node)
        is_message = chain_of(node.func) == ("pytest", "fail") and all(isinstance(a, ast.Constant) for a in node.args)
        self.generic(node, ("args",) if is_message else ())

    def on_ExceptHandler(self, node: ast.ExceptHandler | ast.match_case) -> None:
        self.generic(node, ("body", "name"))
        if name := getattr(node, "name", None):
            self._bind(name)

    def on_match_case(self, node: ast.match_case) -> None:
        self.on_ExceptHandler(node)

    def on_MatchAs(self, node: ast.MatchAs | ast.MatchStar) -> None:
        self.generic(node, ("name",))
        if node.name:
            self._bind(node.name)

    def on_MatchStar(self, node: ast.MatchStar) -> None:
        self.on_MatchAs(node)

    def on_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.out.append("outer")
        for name in node.names:
            self._name((name,))

    def on_Nonlocal(self, node: ast.Nonlocal) -> None:
        self.on_Global(node)

    # Scopes.

    def _anonymous(self, names: Iterable[str]) -> _Scope:
        return _Scope({name: f"${len(self._scopes)}:{number}" for number, name in enumerate(names)})

    def on_Lambda(self, node: ast.Lambda) -> None:
        self.out.append("lambda")
        parameters = parameters_of(node.args)
        self.items(part for _, kind, default in parameters for part in (kind, default))
        self._scopes.append(self._anonymous(name for name, _, _ in parameters))
        self.spell(node.body)
        self._scopes.pop()

    def on_ListComp(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> None:
        first, *others = node.generators
        self.spell(first.iter)
        targets = (name for clause in node.generators for name in stored_names(clause.target))
        self._scopes.append(self._anonymous(dict.fromkeys(targets)))
        binds = set(self._line.binds)
        self.generic(first, ("iter",))
        self.items(others)
        self.generic(node, ("generators",))
        self._line.binds = binds | {name for name in self._line.binds if not name.startswith("$")}
        self._scopes.pop()

    on_SetComp = on_DictComp = on_GeneratorExp = on_ListComp

    def body(self, node: Function, receiver: str | None = None) -> list[Line]:
        """A function's statements. `receiver` is the parameter that stands for `self`."""
        statements = list(_statements(node.body))
        outer = {name for one in statements if isinstance(one, ast.Global | ast.Nonlocal) for name in one.names}
        parameters = [name for name, _, _ in parameters_of(node.args)]
        bound = {*parameters, *(name for one in statements for name in stored_names(one))} - outer
        imports: dict[str, Binding] = {}
        for binding in (binding for one in statements if isinstance(one, Import) for binding in imported(one)):
            if imports.setdefault(binding[0], binding)[1:] != binding[1:] and binding[2] != ".":
                bound.add(binding[0])
        prefix = f"{self._numbered}:" if self._numbered else ""
        names = {name: prefix + name for name in bound} | ({receiver: SELF} if receiver else {})
        if prefix:
            # Whoever calls a nested function may pass these by keyword.
            names |= {name: f"${len(self._scopes)}:{name}" for name in parameters}
        self._numbered += 1
        used = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)} if imports else set()
        self._scopes.append(_Scope(names, {n: b for n, b in imports.items() if n in used and n not in bound}))
        lines = self.lines(node.body)
        self._scopes.pop()
        return lines

    # Statements.

    def start(self, node: ast.AST, *tokens: str) -> Line:
        self._line, self.out = Line(node), list(tokens)
        return self._line

    def finish(self) -> Line:
        self._line.tokens = " ".join(self.out)
        return self._line

    def expression(self, node: ast.AST, *tokens: str) -> Line:
        self.start(node, *tokens)
        self.spell(node)
        return self.finish()

    def head(self, guard: Guard) -> Line:
        node, block = guard
        self.start(node, str(block))
        self.generic(node, _BLOCKS)
        self.items((*getattr(node, "handlers", ()), *getattr(node, "cases", ())))
        return self.finish()

    def lines(self, statements: Sequence[ast.stmt]) -> list[Line]:
        return [line for statement in statements if not is_prose(statement) for line in self._lines(statement)]

    def _lines(self, node: ast.stmt) -> Iterator[Line]:
        if isinstance(node, ast.Assert):
            # The message is only documentation, and `a and b` is two assertions.
            is_both = isinstance(node.test, ast.BoolOp) and isinstance(node.test.op, ast.And)
            for test in getattr(node.test, "values", ()) if is_both else [node.test]:
                yield self._check(test, "assert")
        elif isinstance(node, Import):
            yield from self._imports(node)
        elif isinstance(node, Function | ast.ClassDef):
            yield self._nested(node)
        elif isinstance(node, ast.With | ast.AsyncWith):
            yield from self._with(node)
        elif blocks(node):
            yield self._compound(node)
        elif not isinstance(node, ast.AnnAssign) or node.value:
            yield self._simple(node)
        elif self._scopes[-1].is_class:
            yield self.expression(node.target, "field")

    def _check(self, node: ast.expr, token: str) -> Line:
        line = self.expression(node, token)
        line.is_check = True
        return line

    def _simple(self, node: ast.stmt) -> Line:
        line = self.expression(node)
        if is_borrowing(node) and len(line.references) == 1 and not line.references[0].label.startswith("builtins."):
            shared = line.references[0]
            self._borrowed |= {
                name: shared._replace(rest=RESULT) for name in line.binds if isinstance(shared.target, str)
            }
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            helper = self._meaning(chain) if (chain := chain_of(node.value.func)) else None
            is_helper = isinstance(helper, Reference) and isinstance(helper.target, Definition) and not helper.rest
            line.is_check = is_helper or last_name(node.value.func).lstrip("_").startswith("assert")
        return line

    def _imports(self, node: Import) -> Iterator[Line]:
        # One that only names something is left out, as each use of the name says what it means.
        for binding in sorted(imported(node)):
            if binding[0] not in self._scopes[-1].imports:
                self.start(node, "import")
                self.refer(
                    self._module.catalog.follow(self._module, (binding[0], binding[1], binding[2].strip(".")), ())
                )
                if binding[0] in self._scopes[-1].names:
                    self._bind(binding[0])
                yield self.finish()

    def _nested(self, node: Function | ast.ClassDef) -> Line:
        line = self.start(node, type(node).__name__)
        self._bind(node.name)
        self.items(node.decorator_list)
        if isinstance(node, ast.ClassDef):
            self.items((*node.bases, *node.keywords))
            self.finish()
            names = (name for one in _statements(node.body) for name in stored_names(one))
            self._scopes.append(_Scope({name: f"$member:{name}" for name in names}, is_class=True))
            line.blocks, line.catches = [self.lines(node.body)], True
            self._scopes.pop()
        else:
            self.items(part for parameter in parameters_of(node.args) for part in parameter)
            self.finish()
            line.blocks = [self.body(node)]
        return line

    def _with(self, node: ast.With | ast.AsyncWith) -> Iterator[Line]:
        line = self.start(node, type(node).__name__)
        patterns: list[ast.expr] = []
        for item in node.items:
            manager, target = item.context_expr, item.optional_vars
            if isinstance(manager, ast.Call) and _is_expectation(manager):
                # A pattern for the message is one more assertion.
                patterns += (keyword.value for keyword in manager.keywords if keyword.arg == "match")
                manager = ast.Call(manager.func, manager.args, [k for k in manager.keywords if k.arg != "match"])
            self.spell(manager)
            alias = self._meaning((target.id,)) if isinstance(target, ast.Name) else None
            line.aliases.append(alias if isinstance(alias, str) else None)
            self.item(None if isinstance(alias, str) else target)
            called = last_name(manager.func) if isinstance(manager, ast.Call) else ""
            line.catches |= bool(_CATCHES.search(called)) or bool(_MAY_CATCH.search(last_name(manager)))
        line.catches |= any(isinstance(reference.target, Definition) for reference in line.references[:1])
        self.finish()
        line.blocks = [self.lines(node.body)]
        is_one_call = len(node.body) == 1 and isinstance(node.body[0], ast.Expr)
        line.is_check = is_one_call and all(_is_expectation(item.context_expr) for item in node.items)
        yield line
        yield from (self._check(pattern, "match") for pattern in patterns)

    def _compound(self, node: ast.stmt) -> Line:
        line = self.head((node, 0))
        clauses = (*getattr(node, "handlers", ()), *getattr(node, "cases", ()))
        inner = [*(getattr(node, name, []) for name in _BLOCKS[:3]), *(clause.body for clause in clauses)]
        line.blocks = [self.lines(block) for block in inner]
        line.catches = isinstance(node, ast.Try | ast.TryStar) and not all(map(_fails, node.handlers))
        line.is_check = isinstance(node, ast.If | ast.For) and all(one.is_check for b in line.blocks for one in b)
        if line.is_check and isinstance(node, ast.For) and isinstance(node.iter, ast.List | ast.Tuple):
            # Each row of a loop that only checks is a case, and there may come to be more.
            checks, line = line.blocks, self.expression(node.target, "for each")
            line.node, line.is_check = node, True
            line.blocks = [*checks, [self._check(row, "row") for row in node.iter.elts]]
        return line

"""What a piece of code names and what it writes, gathered while it is spelled."""

import ast
import re

from ponens.source.outline import STEP
from ponens.source.spelling import Chain, Function, Speller, chain_of

MUTATORS = frozenset(
    {
        *("append", "appendleft", "extend", "insert", "remove", "pop", "popleft", "popitem", "clear", "sort"),
        *("reverse", "add", "discard", "update", "setdefault", "difference_update", "intersection_update"),
    }
)
SETTERS = frozenset({"setattr", "delattr", "setitem", "delitem", "patch", "object", "dict", "multiple"})
_BY_NAME = frozenset({"getattr", "hasattr", "setattr", "delattr", "object"})
_REFLECTIVE = frozenset({"getattr", "hasattr", "vars", "dir", "getmembers", "attrgetter", "__dict__"})
_FORMAT_FIELD = re.compile(r"\{\w*\.([\w.]+)")
_BRANCHES = frozenset({"If", "IfExp", "Try", "BoolOp", "Match", "While"})


def sounds_like_a_cache(name: str) -> bool:
    return "cache" in (name := name.lower()) or "memo" in name


def last_name(node: ast.expr) -> str:
    """`b` for `a.b`, `a.b[0]` and `b`."""
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Name):
        return node.id
    return ""


def root_of(node: ast.expr) -> ast.expr:
    """`a` for `a.b[0].c()`."""
    while True:
        if isinstance(node, ast.Call):
            node = node.func
        elif isinstance(node, ast.Attribute | ast.Subscript):
            node = node.value
        else:
            return node


def parameters(function: Function | ast.Lambda) -> set[str]:
    arguments = function.args
    listed = (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, arguments.vararg, arguments.kwarg)
    return {parameter.arg for parameter in listed if parameter}


def _name_set_by(argument: ast.expr) -> str:
    """`b` for `"a.b"` or `a.b`, as an argument of `patch` or `setattr`."""
    if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
        return argument.value.rpartition(".")[2]
    return last_name(argument)


class Uses(Speller):
    """Spells code, and notes on the way the names that it reads, binds and changes."""

    def __init__(self, annotations: bool) -> None:
        super().__init__(annotations)
        self.chains: set[Chain] = set()
        self.attributes: set[str] = set()
        self.imports: set[tuple[str, str, str]] = set()
        self.bound: set[str] = set()
        """Names bound in the outermost scope."""
        self.assigned: set[str] = set()
        """Those of them that are bound other than by a fixed step, as in `calls += 1`."""
        self.declared: set[str] = set()
        self.writes: set[str] = set()
        """Names that are rebound from outside their scope, or whose value is changed in place."""
        self.handed_on: set[str] = set()
        """Attributes that are read without being called."""
        self.altered: set[str] = set()
        """The variables through which it changes an object: `self` for `self.entries.append(x)`."""
        self.calls: set[str] = set()
        self.of_values: set[str] = set()
        """The attributes of computed values."""
        self.variables: set[str] = set()
        """Names bound in any scope."""
        self.called_names: set[str] = set()
        """What is called other than as an attribute. The empty name stands for a computed value."""
        self.uses_a_cache = False
        self.gives_values = False
        self.stores: set[tuple[str, str]] = set()
        self.has_inner = False
        self.reflects = False
        self.computes_names = False
        self._stored: set[str] = set()
        self._filled: set[str] = set()
        self._tests: list[ast.expr] = []
        self._callee: ast.expr | None = None
        self._depth = 0

    @property
    def keeps_state(self) -> bool:
        """Whether this may remember a result: it can branch, and reads something that it also stores."""
        reads_back = self._stored and self._stored & {*self.attributes, *(chain[0] for chain in self.chains)}
        tested = (last_name(inner) for test in self._tests for inner in ast.walk(test) if isinstance(inner, ast.expr))
        stores = self.declared or reads_back or (self._filled and self._filled.intersection(filter(None, tested)))
        return bool(stores) and not _BRANCHES.isdisjoint(self.out)

    def binding(self, name: str, module: str, attribute: str) -> None:
        super().binding(name, module, attribute)
        self.imports.add((name, module, attribute))

    def on_Name(self, node: ast.Name) -> None:
        self.out.append("$" + node.id)
        if type(node.ctx) is ast.Load:
            self.chains.add((node.id,))
            return
        self.variables.add(node.id)
        if not self._depth:
            self.bound.add(node.id)
            self.assigned.add(node.id)

    def on_Assign(self, node: ast.Assign) -> None:
        known = set(self.variables)
        self.generic(node)
        chain = chain_of(node.value)
        source = ""
        if chain and len(chain) > 1:
            source = chain[-1]
        if not isinstance(node.value, ast.Constant):
            self.stores.update((target.attr, source) for target in node.targets if isinstance(target, ast.Attribute))
        if chain and source and all(isinstance(target, ast.Name) for target in node.targets):
            # `escape = re.escape` is only a short name.
            self.variables = known
            self.calls.add(chain[-1])

    def on_AnnAssign(self, node: ast.AnnAssign) -> None:
        if isinstance(node.target, ast.Attribute):
            self.stores.add((node.target.attr, ""))
        super().on_AnnAssign(node)

    def on_Return(self, node: ast.Return | ast.Yield | ast.YieldFrom) -> None:
        self.gives_values |= node.value is not None
        self.generic(node)

    on_Yield = on_YieldFrom = on_Return

    def on_Attribute(self, node: ast.Attribute) -> None:
        loaded = type(node.ctx) is ast.Load
        if not loaded:
            self.writes.add(node.attr)
            self.altered.add(last_name(root_of(node)))
            self._stored.add(node.attr)
        elif node is not self._callee:
            self.handed_on.add(node.attr)
        if chain := chain_of(node):
            self.out.append("$" + ".".join(chain))
            self.chains.add(chain)
            self.attributes.update(chain[1:-1])
        else:
            self.of_values.add(node.attr)
            self.generic(node)
        if loaded:
            self.attributes.add(node.attr)
        if node.attr in _REFLECTIVE:
            self.reflects = self.computes_names = True

    def on_Subscript(self, node: ast.Subscript) -> None:
        if type(node.ctx) is not ast.Load:
            self.writes.add(last_name(node))
            self.altered.add(last_name(root_of(node)))
            self._stored.add(last_name(node))
        self.generic(node)

    def on_AugAssign(self, node: ast.AugAssign) -> None:
        stored, assigned = set(self._stored), set(self.assigned)
        self.generic(node)
        self._stored, source = stored, ""
        if isinstance(node.op, ast.Add | ast.Sub) and isinstance(node.value, ast.Constant):
            self.assigned = assigned
            source = STEP
        if isinstance(node.target, ast.Attribute):
            self.stores.add((node.target.attr, source))
        if isinstance(node.target, ast.Name):
            self.chains.add((node.target.id,))
        else:
            self.attributes.add(last_name(node.target))

    def on_Constant(self, node: ast.Constant) -> None:
        super().on_Constant(node)
        if type(node.value) is str and len(node.value) < 80 and node.value.isidentifier():
            self.attributes.add(node.value)
        elif type(node.value) is str:
            self.attributes.update(name for field in _FORMAT_FIELD.findall(node.value) for name in field.split("."))

    def on_MatchClass(self, node: ast.MatchClass) -> None:
        self.attributes.update(node.kwd_attrs)
        self.of_values.update(node.kwd_attrs)
        self.generic(node)

    def _note_writes(self, node: ast.Call, called: str) -> None:
        """What a call changes or stores, going by the name of what it calls."""
        receiver = ""
        if isinstance(node.func, ast.Attribute):
            receiver = last_name(node.func.value)
            if called in MUTATORS:
                self.writes.add(receiver)
                self.altered.add(last_name(root_of(node)))
                self._filled.add(receiver)
        to_a_cache = called in ("set", "put", "add", "get_or_set") and sounds_like_a_cache(receiver)
        self.uses_a_cache |= to_a_cache
        if called == "setdefault" or to_a_cache:
            self._stored.add(receiver)
        if called == "setattr" and len(node.args) > 1 and isinstance(node.args[1], ast.Constant):
            self._stored.add(str(node.args[1].value))
        if called in SETTERS:
            self.writes.update(map(_name_set_by, node.args[:2]))

    def on_Call(self, node: ast.Call) -> None:
        called = last_name(node.func)
        self._note_writes(node, called)
        self.calls.add(called)
        if isinstance(node.func, ast.Name):
            self.called_names.add(called)
        elif not isinstance(node.func, ast.Attribute):
            self.called_names.add("")
        self.reflects |= called in _REFLECTIVE
        if not (called in _BY_NAME and len(node.args) > 1 and isinstance(name := node.args[1], ast.Constant)):
            self.computes_names |= called in _REFLECTIVE
        else:
            self.handed_on.add(str(name.value))
            # `getattr(module, "x")` names one attribute, not the whole module.
            owner = chain_of(node.args[0])
            if owner and owner not in self.chains:
                self.generic(node)
                self.chains.discard(owner)
                self.chains.add((*owner, str(name.value)))
                return
        # Fields are spelled in alphabetical order, so a call among the arguments comes before this one's function.
        outer, self._callee = self._callee, node.func
        self.generic(node)
        self._callee = outer

    def on_If(self, node: ast.If) -> None:
        self._tests.append(node.test)
        self.generic(node)

    def on_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.declared.update(node.names)
        self.writes.update(node.names)
        self.generic(node)

    def on_Nonlocal(self, node: ast.Nonlocal) -> None:
        self.on_Global(node)

    def _nested(self, node: ast.AST) -> None:
        self._depth += 1
        if isinstance(node, Function | ast.Lambda):
            self.variables |= parameters(node)
            self.has_inner = True
        if isinstance(node, Function):
            super().on_FunctionDef(node)
        else:
            self.generic(node)
        self._depth -= 1

    def on_FunctionDef(self, node: Function) -> None:
        self._nested(node)

    on_ClassDef = on_Lambda = on_ListComp = on_SetComp = on_DictComp = on_GeneratorExp = _nested

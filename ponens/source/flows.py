"""Where a function puts what it was given, and what it does with the results of its calls.

`SEEN[key] = value` keeps an argument. `SEEN[key] = parse(key)` does not: whoever finds that entry has the same key.
"""

import ast
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ponens.source.outline import CONSTRUCTORS
from ponens.source.spelling import Function, parse
from ponens.source.symbols import definitions
from ponens.source.uses import MUTATORS, last_name, parameters, root_of

_STORING = MUTATORS | {"set", "put", "get_or_set", "__setitem__"}
_LOOKING_UP = ("get", "setdefault", "__getitem__")
_DISPLAYS = (ast.Tuple, ast.List, ast.Set, ast.Dict)
_WRAPPING = (*_DISPLAYS, ast.Starred, ast.IfExp, ast.BoolOp, ast.NamedExpr)


@dataclass(frozen=True, slots=True)
class Flows:
    """Of one function. Everything is known by its last name."""

    kept_under: frozenset[str]
    """The names on the way to each place in which it stores something that it was given."""
    handed_with: frozenset[str]
    """Where other code may store such a value: `table` for `put(table, key, value)` and `table.save(key, value)`."""
    passed_to: frozenset[str]
    """The functions that it hands an argument of its own to, as it is."""
    fed: frozenset[str]
    """The functions that it hands an argument to, as it is or after computing something from it."""
    only_passed_to: frozenset[str]
    """The functions for which it computes no argument itself."""
    alters: frozenset[str]
    """The names on the way to whatever it stores something in, such as the function that returned it."""
    alters_arguments: bool
    lends: frozenset[tuple[str, str]]
    """A function or property, and one of the `writers` that it hands the result to, as an argument or as `self`."""
    stashes: frozenset[tuple[str, str]]
    """A function or property, and the attribute in which it keeps the result."""
    returns: frozenset[str]
    """The functions and properties whose result it returns, whole or in part."""
    returns_arguments: bool


@dataclass(frozen=True)
class _Handover:
    """Some values go into `place`, which is a container, an attribute, a global, or something that is called."""

    place: ast.expr
    values: Sequence[ast.expr]
    keys: Sequence[ast.expr] = ()


def _targets(target: ast.expr) -> Iterator[ast.expr]:
    if isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _targets(element)
    elif isinstance(target, ast.Starred):
        yield target.value
    else:
        yield target


def _assignments(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Assign(targets=targets, value=value):
            return [(one, value) for target in targets for one in _targets(target)]
        case (
            ast.AnnAssign(target=target, value=ast.expr() as value)
            | ast.AugAssign(target=target, value=value)
            | ast.NamedExpr(target=target, value=value)
            | ast.withitem(optional_vars=ast.expr() as target, context_expr=value)
        ):
            return [(one, value) for one in _targets(target)]
        case ast.Match(subject=subject, cases=cases):
            patterns = (pattern for one in cases for pattern in ast.walk(one.pattern))
            names = (getattr(pattern, "name", None) or getattr(pattern, "rest", None) for pattern in patterns)
            return [(ast.Name(name), subject) for name in names if name]
        case ast.For() | ast.AsyncFor() | ast.comprehension():
            # What comes out of `given.items()` was given too.
            return [(one, value) for one in _targets(node.target) for value in (node.iter, root_of(node.iter))]
    return []


def _keys_of(place: ast.expr) -> Iterator[ast.expr]:
    while isinstance(place, ast.Subscript | ast.Attribute):
        if isinstance(place, ast.Subscript):
            yield place.slice
        place = place.value


def _with_arguments(place: ast.expr, arguments: list[ast.expr]) -> _Handover:
    """The first of several arguments is taken for the key."""
    keys, values = list(_keys_of(place)), list(arguments)
    if len(values) > 1 and not isinstance(values[0], ast.Starred):
        keys.append(values.pop(0))
    return _Handover(place, values, keys)


def _variables_in(values: Iterable[ast.AST], *, computed: bool) -> set[str]:
    pending, names = list(values), set()
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif computed and isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            # A function that it was given runs beneath it.
            pending += (*node.args, *node.keywords)
        elif computed or isinstance(node, _WRAPPING):
            pending += ast.iter_child_nodes(node)
    return names


class _Reader:
    """Follows a function's parameters, and those of its inner functions, through its variables, in any order."""

    def __init__(self, function: Function, *, is_method: bool) -> None:
        self._given: set[str] = set()
        self._assigned: dict[str, list[ast.expr]] = defaultdict(list)
        self._stores: list[_Handover] = []
        self._calls: list[_Handover] = []
        self._loans: list[_Handover] = []
        self._returned: list[ast.expr] = []
        self._constructs = function.name in CONSTRUCTORS
        self._self = ""
        positional = (*function.args.posonlyargs, *function.args.args)
        if is_method and positional and "staticmethod" not in map(last_name, function.decorator_list):
            self._self = positional[0].arg
        nodes = list(ast.walk(function))
        declared = {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
        for node in nodes:
            self._read(node, declared)
        for store in self._stores:
            # A variable also holds what was put into it.
            if isinstance(variable := root_of(store.place), ast.Name) and variable.id in self._assigned:
                self._assigned[variable.id].append(ast.Tuple(list(store.values)))
        self._sources = {
            computed: {name: _variables_in(values, computed=computed) for name, values in self._assigned.items()}
            for computed in (False, True)
        }

    def _read(self, node: ast.AST, declared: set[str]) -> None:
        if isinstance(node, Function | ast.Lambda):
            self._given |= parameters(node)
        elif isinstance(node, ast.Call):
            self._read_call(node)
        elif isinstance(node, ast.Return | ast.Yield | ast.YieldFrom) and node.value:
            self._returned.append(node.value)
        for target, value in _assignments(node):
            if isinstance(target, ast.Name) and target.id not in declared:
                self._assigned[target.id].append(value)
            else:
                self._stores.append(_Handover(target, [value], list(_keys_of(target))))

    def _read_call(self, call: ast.Call) -> None:
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        self._calls.append(_with_arguments(call.func, arguments))
        if len(arguments) > 1:
            self._loans.append(_with_arguments(arguments[0], arguments[1:]))
            if isinstance(call.func, ast.Attribute):
                self._loans.append(_with_arguments(call.func.value, arguments))
        match call:
            case ast.Call(func=ast.Attribute(value=container, attr=method)) if method in _STORING:
                self._stores.append(_with_arguments(container, arguments))
            case ast.Call(func=ast.Name("setattr"), args=[owner, ast.Constant(str(name)), value]):
                self._stores.append(_Handover(ast.Attribute(owner, name), [value]))
            case ast.Call(func=ast.Name("setattr"), args=[owner, name, value]):
                self._stores.append(_Handover(owner, [value], [name]))

    def _origins(self, values: Iterable[ast.AST], *, computed: bool) -> set[str]:
        """The parameters that these are or contain. With `computed`, also those that they were made from."""
        names: set[str] = set()
        level = _variables_in(values, computed=computed)
        while level:
            names |= level
            level = set[str]().union(*(self._sources[computed].get(name, ()) for name in level)) - names
        return names & self._given

    def _ways_to(self, values: Iterable[ast.AST], *, through_methods: bool = True) -> set[str]:
        """The names on the way to these objects: `a`, `b` and `c` for `a.b(x).c[y]`, and those that led to `a`."""
        pending, variables, names = list(values), set(), set()
        while pending:
            match pending.pop():
                case ast.Name(name) if name not in variables:
                    variables.add(name)
                    pending += (value for value in self._assigned.get(name, ()) if not isinstance(value, _DISPLAYS))
                case ast.Attribute(value=value, attr=name):
                    names.add(name)
                    pending.append(value)
                case ast.Call(ast.Attribute(attr=name), [_, *_]) if not (through_methods or name in _LOOKING_UP):
                    # With arguments, it is taken to compute something new.
                    names.add(name)
                case ast.Call(func=value) | ast.Subscript(value=value) | ast.Await(value=value):
                    pending.append(value)
                case node if isinstance(node, _WRAPPING):
                    pending += ast.iter_child_nodes(node)
        return variables | names

    def _lendings(self, writers: Container[str]) -> Iterator[tuple[str, str]]:
        for call in (call for call in self._calls if last_name(call.place) in writers):
            lent = [*call.keys, *call.values]
            if isinstance(call.place, ast.Attribute):
                lent.append(call.place.value)
            yield from ((source, last_name(call.place)) for source in self._ways_to(lent))

    def _is_given(self, handover: _Handover) -> bool:
        if self._origins(handover.values, computed=False):
            return True
        made_from = self._origins(handover.values, computed=True) - {self._self}
        return not made_from <= self._origins(handover.keys, computed=True)

    def _is_fed(self, call: _Handover) -> bool:
        """A function with no result looks nothing up, so what seems to be its key may be the value."""
        return self._is_given(call) or bool(not self._returned and self._origins(call.keys, computed=False))

    def _names_of(self, place: ast.expr) -> set[str]:
        """With those for which a variable is a short name."""
        names = {last_name(place)}
        if isinstance(variable := root_of(place), ast.Name) and variable.id in names:
            names.update(map(last_name, self._assigned.get(variable.id, ())))
        return names

    def _is_its_own(self, place: ast.expr) -> bool:
        """Whether it is in a container that the function writes out, or in the object that it constructs."""
        variable = root_of(place)
        if not isinstance(variable, ast.Name):
            return False
        if variable.id == self._self:
            return self._constructs and isinstance(place, ast.Attribute) and place.value is variable
        values = self._assigned.get(variable.id)
        return values is not None and all(isinstance(value, _DISPLAYS) for value in values)

    def _places(self, handovers: Iterable[_Handover]) -> frozenset[str]:
        return frozenset(name for one in handovers for name in self._names_of(one.place))

    def _is_as_given(self, value: ast.expr) -> bool:
        if isinstance(value, ast.Starred):
            value = value.value
        is_parameter = isinstance(value, ast.Name) and value.id in self._given and value.id not in self._assigned
        return is_parameter or isinstance(value, ast.Constant)

    def summary(self, writers: Container[str]) -> Flows:
        lasting = [one for one in self._stores if not self._is_its_own(one.place)]
        altered = self._ways_to(one.place for one in lasting)
        computed = (one for one in self._calls if not all(map(self._is_as_given, (*one.keys, *one.values))))
        return Flows(
            kept_under=frozenset(self._ways_to(one.place for one in lasting if self._is_given(one))),
            handed_with=self._places(filter(self._is_given, self._loans)),
            passed_to=self._places(one for one in self._calls if self._origins(one.values, computed=False)),
            fed=self._places(filter(self._is_fed, self._calls)),
            only_passed_to=self._places(self._calls) - self._places(computed),
            alters=frozenset(altered),
            alters_arguments=not altered.isdisjoint(self._given),
            lends=frozenset(self._lendings(writers)),
            stashes=frozenset(
                (source, one.place.attr)
                for one in self._stores
                if isinstance(one.place, ast.Attribute)
                for source in self._ways_to(one.values, through_methods=False) - self._given
            ),
            returns=frozenset(self._ways_to(self._returned, through_methods=False)),
            returns_arguments=bool(self._origins(self._returned, computed=False) - {self._self}),
        )


def flows_in(source: str, writers: Container[str], *, is_method: bool) -> list[Flows]:
    """For each definition in these lines, which may be indented. `writers` are the functions that store anything."""
    tree = parse(source) or parse(f"if True:\n{source}")
    if tree is None:
        return []
    functions = (node for name, node in definitions(tree) if "." not in name and isinstance(node, Function))
    return [_Reader(function, is_method=is_method).summary(writers) for function in functions]

"""Ways of remembering a result, as the source of a module."""

import ast
import re
from textwrap import dedent

# Each calls `value` once, some by way of `middle`. Both tests call `use`, which gets the name of the kind added.
_IN_ONE_PLACE = {
    "decorator": "@functools.lru_cache(8)\ndef kept(): return value()\ndef use(): return kept()",
    "assigned": "def slow(): return value()\nkept = functools.cache(slow)\ndef use(): return kept()",
    "table": "@functools.cache\ndef kept(): return value()\nTABLE = {'a': kept}\ndef use(): return TABLE['a']()",
    "closure": (
        "def once(f):\n  seen = []\n  def wrapper():\n    if not seen: seen.append(f())\n    return seen[0]\n"
        "  return wrapper\n@once\ndef kept(): return value()\ndef use(): return kept()"
    ),
    "callback": (
        "SEEN = {}\ndef kept(key, make):\n  if key not in SEEN: SEEN[key] = make()\n  return SEEN[key]\n"
        "def use(): return kept(1, lambda: middle())"
    ),
    "default": "def use(seen={}):\n  if not seen: seen[1] = middle()\n  return seen[1]",
    "own_attribute": ("def use():\n  if not hasattr(use, 'x'): use.x = middle()\n  return use.x"),
    "replaced_attribute": ("def use():\n  if use.x is None: use.x = middle()\n  return use.x\nuse.x = None"),
    "subclass": (
        "class A:\n  @classmethod\n  def get(cls):\n    if 'x' not in vars(cls): cls.x = cls.make()\n    return cls.x\n"
        "class B(A):\n  @staticmethod\n  def make(): return value()\nALL = [B]\ndef use(): return ALL[0].get()"
    ),
    "slots": (
        "class A:\n  __slots__ = ['x']\n  def make(self): return value()\n  def get(self):\n    try: return self.x\n"
        "    except AttributeError: self.x = self.make()\n    return self.x\nONE = A()\ndef use(): return ONE.get()"
    ),
    "nested": (
        "class A:\n  def __init__(self): self.seen = {}\n  def make(self): return value()\n  def get(self):\n"
        "    if not self.seen: self.seen[1] = self.make()\n    return self.seen[1]\n"
        "@functools.cache\ndef one(): return A()\ndef use(): return one().get()"
    ),
    "setter": (
        "SEEN = []\ndef keep(x): SEEN.append(x)\ndef is_kept(): return bool(SEEN)\ndef first(): return SEEN[0]\n"
        "def use():\n  if not is_kept(): keep(middle())\n  return first()"
    ),
    "library_object": (
        "import keeper\nclass A:\n  def make(self): return value()\n  @functools.cached_property\n"
        "  def x(self): return self.make()\nkeeper.KEPT.append(A())\ndef use(): return keeper.KEPT[0].x"
    ),
    "library_cache": "import keeper\n@keeper.memoize\ndef kept(): return value()\ndef use(): return kept()",
    "large": (
        "SEEN = dict.fromkeys(range(2000))\ndef use():\n  if -1 not in SEEN: SEEN[-1] = middle()\n  return SEEN[-1]"
    ),
    # The call is one that the source does not spell out.
    "operator": (
        "class D(dict):\n  def __missing__(self, key):\n    self[key] = middle()\n"
        "    return self[key]\nSEEN = D()\ndef use(): return SEEN[1]"
    ),
    "metaclass": (
        "class M(type):\n  made = {}\n  def __call__(cls):\n"
        "    if cls not in M.made: M.made[cls] = super().__call__()\n    return M.made[cls]\n"
        "class A(metaclass=M):\n  def __init__(self): self.x = value()\ndef use(): return A().x"
    ),
    "argument": (
        "def middle(x): return value()\n@functools.cache\ndef kept(f): return sum(map(f, [1]))\n"
        "def use(): return kept(middle)"
    ),
    "callable": (
        "class A:\n  def __call__(self): return value()\nSEEN = []\ndef kept(make):\n"
        "  if not SEEN: SEEN.append(make())\n  return SEEN[0]\ndef use(): return kept(A())"
    ),
    "looked_up": (
        "TABLE = {'a': middle}\n@functools.cache\ndef kept():\n  f = TABLE['a']\n"
        "  return f()\ndef direct(): middle()\ndef use():\n"
        "  if not kept.cache_info().currsize: direct()\n  return kept()"
    ),
    "getter": (
        "SEEN = {}\ndef table(): return SEEN\ndef use():\n  seen = table()\n"
        "  if not seen: seen.update(a=middle())\n  return seen['a']"
    ),
    "handed_over": (
        "SEEN = {}\ndef kept(table):\n"
        "  if 1 not in table: table[1] = middle()\n  return table[1]\ndef use(): return kept(SEEN)"
    ),
    "second_name": (
        "FIRST = SEEN = {}\ndef use():\n  seen = SEEN\n  if not seen: seen[1] = middle()\n  return seen[1]"
    ),
    "name_for_a_member": (
        "class A:\n  kept = {}\nSEEN = A.kept\ndef use():\n  seen = SEEN\n"
        "  if not seen: seen[1] = middle()\n  return seen[1]"
    ),
    # No gain can be seen.
    **{
        name: f"import contextvars, os\n{start}\ndef use():\n  if not {read}: {store}\n  return int({read})"
        for name, start, read, store in [
            ("bytes", "RAW = bytearray(1)", "RAW[0]", "RAW[0] = middle()"),
            ("same_length", "ROWS = [0] * 2000", "ROWS[5]", "ROWS[5] = middle()"),
            ("variable", "", "os.environ.get('KEPT')", "os.environ['KEPT'] = str(middle())"),
            ("context", "NOW = contextvars.ContextVar('now')", "NOW.get(0)", "NOW.set(middle())"),
            ("dunder", "__seen__ = {}", "__seen__.get(1)", "__seen__[1] = middle()"),
        ]
    },
    "marked_function": (
        "def plain(): pass\ndef kept(f):\n"
        "  if not hasattr(f, 'mark'): f.mark = middle()\n  return f.mark\ndef use(): return kept(plain)"
    ),
}
# One function computes the value, and another stores it.
_GIVEN = {
    "setter_that_checks": """
        SEEN = {}
        def keep(k, v):
            if k in SEEN: raise KeyError
            SEEN[k] = v
        def has(): return 1 in SEEN
        def first(): return SEEN[1]
        def use():
            if not has(): keep(1, middle())
            return first()
    """,
    "store_that_evicts": """
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k)
            def put(self, k, v):
                if len(self.d) > 9: self.d.clear()
                self.d[k] = v
        STORE = S()
        def use():
            v = STORE.get(1)
            if v is None:
                v = middle()
                STORE.put(1, v)
            return v
    """,
    "store_with_a_helper": """
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k)
            def _put(self, k, v): self.d[k] = v
            def put(self, k, v): self._put(k, v)
        STORE = S()
        def use():
            v = STORE.get(1)
            if v is None:
                v = middle()
                STORE.put(1, v)
            return v
    """,
    "store_with_entries": """
        import time
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k, [None])[0]
            def put(self, k, v):
                if len(self.d) > 9: self.d.clear()
                entry = (v, time.time())
                self.d[k] = entry
                return v
        STORE = S()
        def use(): return STORE.get(1) or STORE.put(1, middle())
    """,
    "two_setters": """
        SEEN = []
        def keep(v): SEEN.append(v)
        def save(v): keep(v)
        def has(): return bool(SEEN)
        def first(): return SEEN[0]
        def use():
            if not has(): save(middle())
            return first()
    """,
    "changed_on_the_way": """
        SEEN = {}
        def put(k, v): SEEN[k] = v
        def get(k): return SEEN.get(k)
        def finish(k, raw): put(k, raw + 0)
        def use():
            if not get(1): finish(1, middle())
            return get(1)
    """,
    "closure_setter": """
        def mk():
            seen = []
            def keep(v): seen.append(v)
            def get(): return seen and seen[0]
            return (keep, get)
        keep, get = mk()
        def use():
            if not get(): keep(middle())
            return get()
    """,
    "closure_with_a_helper": """
        def put(t, k, v): t[k] = v
        def mk():
            seen = {}
            def keep(v=None):
                if v: put(seen, 1, v)
                return seen.get(1)
            return keep
        keep = mk()
        def use():
            if not keep(): keep(middle())
            return keep()
    """,
    "attribute_setter": """
        class S:
            v = None
            def give(self, v):
                if self.v is None: self.v = v
            def got(self): return self.v
        ONE = S()
        def use():
            if not ONE.got(): ONE.give(middle())
            return ONE.got()
    """,
    "global_setter": """
        X = None
        def give(v):
            global X
            if X is None: X = v
        def got(): return X
        def use():
            if not got(): give(middle())
            return got()
    """,
    "property_setter": """
        class S:
            _v = None
            @property
            def v(self): return self._v
            @v.setter
            def v(self, v):
                if self._v is None: self._v = v
        ONE = S()
        def use():
            if not ONE.v: ONE.v = middle()
            return ONE.v
    """,
    "item_setter": """
        class S:
            def __init__(self): self.slots = {}
            def get(self, k): return self.slots.get(k)
            def __setitem__(self, k, v):
                if len(self.slots) > 9: self.slots.clear()
                self.slots[k] = v
        class E:
            def __init__(self): self.recent = S()
            def lookup(self):
                recent = self.recent
                if not recent.get(1): recent[1] = middle()
                return recent.get(1)
        ONE = E()
        def use(): return ONE.lookup()
    """,
    "callable_setter": """
        class K:
            def __init__(self): self.items = []
            def __call__(self, v):
                if v not in self.items: self.items.append(v)
        keep = K()
        def has(): return keep.items
        def use():
            if not has(): keep(middle())
            return has()[0]
    """,
    "constructor": """
        ALL = []
        class A:
            def __init__(self, v):
                self.v = v
                ALL.append(self)
        def has(): return bool(ALL)
        def first(): return ALL[0].v
        def use():
            if not has(): A(middle())
            return first()
    """,
    "short_name": """
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k)
            def put(self, k, v):
                d = self.d
                d[k] = v
        STORE = S()
        def save(v): STORE.put(1, v)
        def got(): return STORE.get(1)
        def use():
            if not got(): save(middle())
            return got()
    """,
    "pickled": """
        import pickle
        SEEN = {}
        def put(k, v):
            if k not in SEEN: SEEN[k] = pickle.dumps(v)
        def get(k): return k in SEEN and pickle.loads(SEEN[k])
        def use():
            if not get(1): put(1, middle())
            return get(1)
    """,
    "keywords": """
        SEEN = {}
        def put(**kw):
            for k, v in kw.items():
                if k not in SEEN: SEEN[k] = v
        def get(): return SEEN.get('a')
        def use():
            if not get(): put(a=middle())
            return get()
    """,
    "dict_subclass": """
        from collections import OrderedDict
        class L(OrderedDict):
            def put(self, k, v):
                if len(self) > 5: self.popitem(False)
                self[k] = v
        STORE = L()
        def save(v): STORE.put(1, v)
        def got(): return STORE.get(1)
        def use():
            if not got(): save(middle())
            return got()
    """,
    "helper_with_the_table": """
        SEEN = {}
        def put(t, k, v): t[k] = v
        def save(v): put(SEEN, 1, v)
        def got(): return SEEN.get(1)
        def use():
            if not got(): save(middle())
            return got()
    """,
    "queue": """
        import queue
        Q = queue.Queue()
        def push(v): Q.put(v)
        def top(): return Q.queue and Q.queue[0]
        def use():
            if not top(): push(middle())
            return top()
    """,
    "top_level_lambda": """
        SEEN = []
        def keep(v): SEEN.append(v)
        def has(): return SEEN[:]
        load = lambda: keep(middle())
        def use():
            if not has(): load()
            return has()[0]
    """,
    "thread_local": """
        import threading
        NOW = threading.local()
        def put(v): NOW.value = v
        def got(): return getattr(NOW, 'value', 0)
        def use():
            if not got(): put(middle())
            return got()
    """,
    "layers_with_results": """
        SEEN = {}
        def write(k, v):
            SEEN[k] = v
            return True
        def write_raw(k, raw): return write('app:' + k, raw)
        def write_text(k, v):
            write_raw(k, str(v))
            return v
        def save(k, v): return write_text(k, v + 0)
        def got(): return int(SEEN.get('app:k', 0))
        def use():
            if not got(): save('k', middle())
            return got()
    """,
    "setter_by_another_name": """
        SEEN = {}
        def put(k, v): SEEN[k] = v
        save = functools.partial(put, 1)
        def got(): return SEEN.get(1)
        def use():
            if not got(): save(middle())
            return got()
    """,
    "value_before_key": """
        SEEN = {}
        def register(v, name): SEEN[name] = v
        def publish(v): register(v, 'default')
        def got(): return SEEN.get('default')
        def use():
            if not got(): publish(middle())
            return got()
    """,
    "pattern": """
        SEEN = {}
        def apply(event):
            match event:
                case {'key': k, 'value': v} if k not in SEEN: SEEN[k] = v
        def got(): return SEEN.get(1)
        def use():
            if not got(): apply({'key': 1, 'value': middle()})
            return got()
    """,
    "listener": """
        class Bus:
            def __init__(self): self.subs = []
            def emit(self, v):
                for f in self.subs: f(v)
        BUS = Bus()
        SEEN = []
        def put(v): SEEN.append(v)
        BUS.subs.append(put)
        def get(): return SEEN and SEEN[0]
        def use():
            if not get(): BUS.emit(middle())
            return get()
    """,
    "environment_setter": """
        import os
        def put(v):
            if not os.environ.get('KK'): os.environ['KK'] = str(v)
        def get(): return int(os.environ.get('KK', 0))
        def use():
            if not get(): put(middle())
            return get()
    """,
    "library_setter": """
        from keeper import cache
        def put(v): cache.set('k', v)
        def get(): return cache.get('k')
        def use():
            if not get(): put(middle())
            return get()
    """,
    "context_setter": """
        import contextvars
        NOW = contextvars.ContextVar('n')
        def put(v): NOW.set(v)
        def get(): return NOW.get(0)
        def use():
            if not get(): put(middle())
            return get()
    """,
}
# The caller fills what a function returned, which may be new.
_RETURNED = {
    "getter_and_setter": """
        SEEN = []
        def table(): return SEEN
        def keep(v):
            seen = table()
            seen.append(v)
        def has(): return len(table())
        def first(): return table()[0]
        def use():
            if not has(): keep(middle())
            return first()
    """,
    "fetched_by_a_constructor": """
        TABLES = {}
        def table(name): return TABLES.setdefault(name, {})
        class A:
            def __init__(self): self.rates = table('a')
            def rate(self):
                if 1 not in self.rates: self.rates[1] = middle()
                return self.rates[1]
        def use(): return A().rate()
    """,
    "stored_and_returned": """
        SEEN = {}
        def put(k, v): SEEN[k] = v
        def got(): return SEEN.get(1)
        def make():
            entry = {}
            put(1, entry)
            return entry
        def use():
            if not got(): make()['rate'] = middle()
            return got()['rate']
    """,
    "lazy_list": """
        T = None
        def table():
            global T
            if T is None: T = []
            return T
        def use():
            seen = table()
            if not seen: seen.append(middle())
            return seen[0]
    """,
    "cached_list": """
        import functools
        @functools.cache
        def table(): return []
        def fill(): table().append(middle())
        def use():
            if not table(): fill()
            return table()[0]
    """,
    "assigned_getter": """
        import functools
        def make(): return {}
        table = functools.cache(make)
        def got(): return table()
        def load(): got()[1] = middle()
        def use():
            if not got(): load()
            return got()[1]
    """,
    "lazy_store": """
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k)
            def put(self, k, v): self.d[k] = v
        T = None
        def store():
            global T
            if T is None: T = S()
            return T
        def use():
            if not store().get(1): store().put(1, middle())
            return store().get(1)
    """,
    "cached_store": """
        import functools
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k)
            def put(self, k, v): self.d[k] = v
        @functools.cache
        def store(): return S()
        def use():
            if not store().get(1): store().put(1, middle())
            return store().get(1)
    """,
    "lazy_object": """
        class C: pass
        T = None
        def conf():
            global T
            if T is None: T = C()
            return T
        def load(): conf().rate = middle()
        def use():
            if not hasattr(conf(), 'rate'): load()
            return conf().rate
    """,
    "new_entry": """
        SEEN = {}
        def slot(k):
            if k not in SEEN: SEEN[k] = []
            return SEEN[k]
        def use():
            self = slot(1)
            if not self: self.append(middle())
            return self[0]
    """,
    "entry_for_a_helper": """
        SEEN = {}
        def slot(k): return SEEN.setdefault(k, {})
        def load(self): self['a'] = middle()
        def use():
            self = slot(1)
            if not self: load(self)
            return self['a']
    """,
    "singleton": """
        class C:
            one = None
            @classmethod
            def get(cls):
                if cls.one is None: cls.one = cls()
                return cls.one
            def __init__(self): self.rate = None
            def load(self): self.rate = middle()
        def use():
            c = C.get()
            if c.rate is None: c.load()
            return c.rate
    """,
    "lazy_property": """
        class A:
            _t = None
            @property
            def t(self):
                if self._t is None: self._t = {}
                return self._t
        ONE = A()
        def load(a): a.t[1] = middle()
        def use():
            if not ONE.t: load(ONE)
            return ONE.t[1]
    """,
    "accessor": """
        class S:
            def __init__(self): self.d = {}
            def table(self): return self.d
        T = None
        def store():
            global T
            if T is None: T = S()
            return T
        def table(): return store().table()
        def load(): table()[1] = middle()
        def use():
            if not table(): load()
            return table()[1]
    """,
    "context_manager": """
        import contextlib
        SEEN = {}
        @contextlib.contextmanager
        def opened(): yield SEEN
        def load():
            with opened() as d: d[1] = middle()
        def get(): return SEEN.get(1)
        def use():
            if not get(): load()
            return get()
    """,
}
# A decorator keeps the results of all its functions in one place.
_DECORATED = {
    "shared_table": """
        ALL = {}
        def once(f):
            def w():
                if f not in ALL: ALL[f] = f()
                return ALL[f]
            return w
        @once
        def kept(): return middle()
        def use(): return kept()
    """,
    "wrapper_with_a_helper": """
        ALL = {}
        def fetch(k, f):
            if k not in ALL: ALL[k] = f()
            return ALL[k]
        def once(f):
            def w(): return fetch(f.__name__, f)
            return w
        @once
        def kept(): return middle()
        def use(): return kept()
    """,
    "wrapper_with_a_store": """
        class S:
            def __init__(self): self.d = {}
            def get(self, k): return self.d.get(k)
            def put(self, k, v):
                if len(self.d) > 9: self.d.clear()
                self.d[k] = v
        STORE = S()
        def deco(f):
            def w():
                if not STORE.get(f): STORE.put(f, f())
                return STORE.get(f)
            return w
        @deco
        def kept(): return middle()
        def use(): return kept()
    """,
    "decorating_class": """
        class Once:
            ALL = {}
            def __init__(self, f): self.f = f
            def __call__(self):
                if self.f not in Once.ALL: Once.ALL[self.f] = self.f()
                return Once.ALL[self.f]
        @Once
        def kept(): return middle()
        def use(): return kept()
    """,
    "decorated_class": """
        def single(cls):
            made = {}
            def get():
                if cls not in made: made[cls] = cls()
                return made[cls]
            return get
        @single
        class A:
            def __init__(self): self.x = middle()
        def use(): return A().x
    """,
    "wrapper_with_a_librarys_cache": """
        from keeper import cache
        def deco(f):
            def w():
                if 'w' not in cache: cache.set('w', f())
                return cache['w']
            return w
        @deco
        def kept(): return middle()
        def use(): return kept()
    """,
    "decorating_method": """
        class R:
            def __init__(self): self.d = {}
            def once(self, f):
                def w():
                    if f not in self.d: self.d[f] = f()
                    return self.d[f]
                return w
        APP = R()
        @APP.once
        def kept(): return middle()
        def use(): return kept()
    """,
}


def _with_own_names(text, suffix):
    """State is followed by name, so in one project a kind could otherwise be covered by the code of another."""
    tree = ast.parse(text := dedent(text))
    names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    targets = (node for statement in tree.body if isinstance(statement, ast.Assign) for node in statement.targets)
    names.update(node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
    own = "|".join(sorted(names - {"middle", "__seen__"}))
    return re.sub(rf"(?<![.'])\b({own})\b(?!\(self)", rf"\1_{suffix}", text)


KINDS = {name: _with_own_names(text, name) for name, text in (_IN_ONE_PLACE | _GIVEN | _RETURNED | _DECORATED).items()}

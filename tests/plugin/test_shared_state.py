"""A test that a cache answers depends on what filled it, and on nothing else that the first caller ran."""

import pytest

from support.caches import KINDS
from support.project import Project

COMMON = (
    "import functools\ndef value():\n  if ZERO: return untaken()\n  return 7\nZERO = 0\ndef untaken(): return 8\n"
    "def middle(): return value()\n"
)
FILES = {
    "site-packages/keeper.py": (
        "KEPT, SEEN = [], {}\ndef memoize(f):\n  return lambda: SEEN.get(f) or SEEN.setdefault(f, f())\n"
        "class Cache(dict):\n  set = dict.__setitem__\ncache = Cache()\n"
    ),
    "pytest.ini": "[pytest]\npythonpath = . site-packages\n",
    "other.py": "def beside(): return 9\n",
    **{f"{name}_.py": COMMON + text + "\n" for name, text in KINDS.items()},
    **{
        f"tests/test_{name}.py": f"import other\nfrom {name}_ import use_{name} as use\n"
        "def test_first():\n  assert use() < other.beside()\ndef test_second():\n  assert use() == 7\n"
        for name in KINDS
    },
}


@pytest.fixture(scope="module", params=["bound", "unbound"])
def _shop(request, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("state")).write(FILES)
    lines = [f"- {{id: {name}, text: It holds., tests: 'tests/test_{name}.py::test_second'}}" for name in KINDS]
    if request.param == "bound":
        lines.append("- {id: first, text: It holds., tests: [tests]}")
    done = project.write({"bindings.yaml": "\n".join(["requirements:", *lines, ""])}).record()
    assert done.status == 0, done.text
    return project


@pytest.fixture
def shop(_shop, tmp_path):
    return _shop.copy(tmp_path / "shop")


def outdated(project):
    return {name for name, state in project.states().items() if state != "met"} - {"first"}


def edit_all(project, old, new):
    for name in KINDS:
        project.edit(f"{name}_.py", old, new)
    return project


@pytest.mark.parametrize(("_shop", "not_seen"), [("bound", set()), ("unbound", {"listener"})], indirect=["_shop"])
def test_what_filled_a_cache_counts_for_a_later_test(shop, not_seen):
    assert outdated(edit_all(shop, "return 7", "return 6")) >= KINDS.keys() - not_seen


def test_what_else_the_first_test_ran_does_not(shop):
    assert outdated(shop.edit("other.py", "9", "10")) <= {"callback", "closure", "listener"}


@pytest.mark.parametrize("_shop", ["bound"], indirect=True)
def test_nor_does_what_the_cache_could_have_called(shop):
    edit_all(shop, "def untaken(): return 8", "def untaken(): return deeper()\ndef deeper(): return 8").record()
    assert outdated(edit_all(shop, "return 8", "return 9")) == set()


def test_caches_that_hold_the_same_constant_stay_apart(project):
    product = "import functools\n@functools.cache\ndef one(): return 1\n@functools.cache\ndef two(): return 2\n"
    tests = "import shop\ndef test_one(): assert shop.one()\ndef test_two(): assert shop.two()\n"
    lines = "".join(f"- {{id: {name}, text: It holds., tests: 'test_it.py::test_{name}'}}\n" for name in ("one", "two"))
    project.write({"shop.py": product, "test_it.py": tests, "bindings.yaml": "requirements:\n" + lines}).record()
    assert project.edit("shop.py", "return 1", "return 3").states() == {"one": "out_of_date", "two": "met"}


def requirement(test):
    return {"bindings.yaml": f"requirements:\n- {{id: it, text: It holds., tests: '{test}'}}\n"}


def test_a_shared_fixtures_value_can_be_a_cache(project):
    product = (
        "import functools\ndef value(): return 7\nclass A:\n  @functools.cached_property\n  def x(s): return value()\n"
    )
    tests = """
        import pytest, shop
        @pytest.fixture(scope="module")
        def one(): return shop.A()
        def test_first(one): assert one.x
        def test_second(one): assert one.x == 7
    """
    project.write({"shop.py": product, "test_it.py": tests, **requirement("test_it.py::test_second")}).record()
    assert project.edit("shop.py", "7", "6").states() == {"it": "out_of_date"}


# The cache was seen to gain something early on, so nothing is presumed of it. Then `meanwhile` runs.
UPSETS = {
    "an entry made by reading": (
        "SEEN = collections.defaultdict(list)\ndef early(): SEEN['a'].append(1)\ndef meanwhile(): SEEN['b']\n"
        "def use():\n  if not SEEN['b']: SEEN['b'].append(middle())\n  return SEEN['b'][0]"
    ),
    "a large cache that is emptied": (
        "SEEN = dict.fromkeys(range(2000))\ndef early(): SEEN['a'] = 1\ndef meanwhile(): SEEN.clear()\n"
        "def use():\n  if 'b' not in SEEN: SEEN['b'] = middle()\n  return SEEN['b']"
    ),
    "an entry made by reading, in place of another": (
        "SEEN = collections.defaultdict(list)\ndef early(): SEEN['a'].append(1)\n"
        "def meanwhile(): SEEN.clear(); SEEN['b']\n"
        "def use():\n  if not SEEN['b']: SEEN['b'].append(middle())\n  return SEEN['b'][0]"
    ),
    "a value that another key has": (
        "SEEN = {'a': None, 'b': None, 'c': None}\ndef early(): SEEN['a'] = 3 + 4\ndef meanwhile(): pass\n"
        "def use():\n  if not SEEN['b']: SEEN['b'] = middle()\n  return SEEN['b']"
    ),
    "a value that another place has": (
        "SEEN = [None] * 3\ndef early(): SEEN[0] = 3 + 4\ndef meanwhile(): pass\n"
        "def use():\n  if not SEEN[1]: SEEN[1] = middle()\n  return SEEN[1]"
    ),
    "a large cache that is full": (
        "SEEN = {}\ndef early(): SEEN.update(dict.fromkeys(range(2000)))\ndef meanwhile(): pass\n"
        "def use():\n  if 'b' not in SEEN: del SEEN[0]; SEEN['b'] = middle()\n  return SEEN['b']"
    ),
    "a large cache that makes room": (
        "SEEN = dict.fromkeys(range(2000))\ndef early(): SEEN['a'] = 1\ndef meanwhile(): pass\n"
        "def use():\n  if 'b' not in SEEN: SEEN.clear(); SEEN['b'] = middle()\n  return SEEN['b']"
    ),
    "an object's large cache that is full": (
        "class A:\n  def __init__(self): self.__all = dict.fromkeys(range(2000))\n  def get(self):\n"
        "    if 'b' not in self.__all: del self.__all[0]; self.__all['b'] = middle()\n    return self.__all['b']\n"
        "ONE = A()\ndef early(): pass\ndef meanwhile(): pass\ndef use(): return ONE.get()"
    ),
    "a full cache in a closure": (
        "def bounded(f):\n  kept = {}\n  def wrapper(key):\n    if key not in kept:\n"
        "      if len(kept) == 1024: del kept[next(iter(kept))]\n      kept[key] = f(key)\n    return kept[key]\n"
        "  return wrapper\n@bounded\ndef rate(key): return key == 'b' and middle()\n"
        "def early(): list(map(rate, range(1024)))\ndef meanwhile(): pass\ndef use(): return rate('b')"
    ),
    "a variable of a module that is imported anew": (
        "import sys\ndef early(): pass\ndef meanwhile(): del sys.modules['shop']; import shop\n"
        "use = functools.cache(middle)"
    ),
    "a class whose name is rebound": (
        "class A:\n  seen = {}\n  def get(self):\n"
        "    if 'b' not in self.seen: self.seen['b'] = middle()\n    return self.seen['b']\n"
        "ALL = [A]\ndef early(): A.seen['a'] = 1\n"
        "def meanwhile(): globals()['A'] = None\ndef use(): return ALL[0]().get()"
    ),
    "a module that is imported anew": (
        "import sys\nSEEN = {}\ndef early(): SEEN['a'] = 1\n"
        "def meanwhile(): del sys.modules['shop']; import shop\n"
        "def use():\n  if 'b' not in SEEN: SEEN['b'] = middle()\n  return SEEN['b']"
    ),
    "a module that is reloaded": (
        "import importlib, keeper\nclass A:\n  seen = {}\n  def get(self):\n"
        "    if 'b' not in self.seen: self.seen['b'] = middle()\n    return self.seen['b']\n"
        "keeper.KEPT.append(A)\ndef early(): A.seen['a'] = 1\n"
        "def meanwhile(): importlib.reload(importlib.import_module('shop'))\ndef use(): return keeper.KEPT[0]().get()"
    ),
    "another name that is rebound": (
        "FIRST = SEEN = {}\ndef early(): pass\n"
        "def meanwhile():\n  global FIRST\n  FIRST = None\n"
        "def use():\n  seen = SEEN\n  if 'b' not in seen: seen['b'] = middle()\n  return seen['b']"
    ),
    "another holder that lets go": (
        "LATEST = [{}]\nALL = {'a': LATEST[0]}\ndef early(): ALL['z'] = 1\ndef meanwhile(): LATEST.clear()\n"
        "def use():\n  seen = ALL['a']\n  if 'b' not in seen: seen['b'] = middle()\n  return seen['b']"
    ),
    "a fixture that had it first": (
        "@functools.cache\ndef table(): return {}\ndef early(): return table()\ndef meanwhile(): pass\n"
        "def use():\n  seen = table()\n  if 'b' not in seen: seen['b'] = middle()\n  return seen['b']"
    ),
}


@pytest.mark.parametrize("product", UPSETS.values(), ids=UPSETS)
def test_a_cache_stays_watched(project, product):
    tests = """
        import pytest, shop
        class TestEarly:
            @pytest.fixture(scope="class")
            @staticmethod
            def early(): return shop.early()
            def test_early(self, early): pass
            def test_again(self, early): pass
        def test_meanwhile(): shop.meanwhile()
        def test_first(): assert shop.use()
        def test_second(): assert shop.use() == 7
    """
    start = "import collections, functools\ndef value(): return 7\ndef middle(): return value()\n"
    files = requirement("test_it.py::test_second") | {"keeper.py": "KEPT = []\n"}
    files["bindings.yaml"] += "- {id: all, text: It holds., tests: test_it.py}\n"
    assert project.write({"shop.py": f"{start}{product}\n", "test_it.py": tests, **files}).record().status == 0
    assert project.edit("shop.py", "7", "6").states()["it"] == "out_of_date"


@pytest.mark.parametrize(
    "entry",
    [
        *("shop.ALL['a'] = 7", "shop.RATES['a'] = 7", "shop.add('a', 7)", "shop.put(shop.ALL, 'a', 7)"),
        *("shop.put(shop.RATES, 'a', 7)", "shop.BOOK.note('a', 7)", "shop.BOOK.entries['a'] = 7"),
    ],
)
def test_a_registry_holds_what_an_import_gave_it_under_any_name(project, entry):
    product = """
        ALL = {}
        RATES = ALL
        class Book:
            __slots__ = ["entries", "title"]
            def __init__(self, entries): self.entries = entries
            def note(self, key, rate): self.entries[key] = rate
        BOOK = Book(ALL)
        def add(key, rate): RATES[key] = rate
        def put(table, key, rate): table[key] = rate
        def rate(): return ALL["a"]
    """
    files = {
        "shop.py": product,
        "extra.py": f"import shop\n{entry}\n",
        "test_a.py": "import extra\ndef test_it(): assert extra\n",
        "test_b.py": "import shop\ndef test_it(): assert shop.rate() == 7\n",
    }
    assert project.write(files | requirement("test_b.py")).record().status == 0
    assert project.edit("extra.py", "7", "6").states() == {"it": "out_of_date"}


def test_objects_that_are_given_the_same_attribute_stay_apart(project):
    for name in "ab":
        test = f"import {name}\n{name}.ONE.debug = 7\ndef test_it(): assert {name}.ONE.debug\n"
        project.write({f"{name}.py": "class A: pass\nONE = A()\n", f"test_{name}.py": test})
    assert project.write(requirement("test_b.py")).record().status == 0
    assert project.edit("test_a.py", "7", "6").states() == {"it": "met"}


def test_the_way_to_a_registry_is_no_part_of_it(project):
    product = """
        class Kind:
            def __getattr__(self, name):
                setattr(self, name, new := Kind())
                new.parent = self
                return new
        ALL = Kind()
        WORD = ALL.word
    """
    files = {
        "shop.py": product,
        "test_a.py": "import shop\nKINDS = [shop.WORD.long, 7]\ndef test_it(): assert KINDS\n",
        "test_b.py": "import shop\nOTHER = shop.WORD.short\ndef test_it(): assert shop.WORD\n",
    }
    assert project.write(files | requirement("test_b.py")).record().status == 0
    assert project.write({"test_a.py": files["test_a.py"] + "print()\n"}).states() == {"it": "met"}


@pytest.mark.parametrize(
    ("first", "seen"),
    [("fill()", "SEEN"), ("kept(shop.SEEN)", "SEEN"), ("ONE.fill()", "ONE.items"), ("fill_one()", "ONE.items")],
)
def test_a_test_that_is_not_bound_fills_a_cache_that_is_handed_on(project, first, seen):
    product = f"""
        SEEN = {{}}
        def value(): return 7
        def middle(): return value()
        def kept(table):
            if 1 not in table: table[1] = middle()
        class A:
            def __init__(self): self.items = {{}}
            {"def fill(self): kept(self.items)" * (first == "ONE.fill()")}
        ONE = A()
        {"def fill(): kept(SEEN)" * (first == "fill()")}
        def fill_one(): {"kept(ONE.items)" if first == "fill_one()" else "pass"}
        def read(): return {seen}[1]
        def show(table): return ["=".join(item) for item in table.items()]
    """
    tests = f"import shop\ndef test_first(): shop.{first}\ndef test_second(): assert shop.read() == 7\n"
    project.write({"shop.py": product, "test_it.py": tests, **requirement("test_it.py::test_second")}).record()
    assert project.edit("shop.py", '"="', '":"').states() == {"it": "met"}
    assert project.edit("shop.py", "7", "6").states() == {"it": "out_of_date"}


OVERWRITES = {
    "by its name": ("[0] * 2000", "ROWS[5] = middle()", "ROWS[5]"),
    "by another name": ("[0] * 2000", "rows = ROWS; rows[5] = middle()", "ROWS[5]"),
    "by a second variable": ("OTHER = [0] * 2000", "OTHER[5] = middle()", "ROWS[5]"),
    "by a helper": ("dict.fromkeys(range(2000))", "put(ROWS, middle())", "ROWS[5]"),
    "within a row": ("[[] for _ in range(2000)]", "row = ROWS[5]; row.append(middle())", "ROWS[5][0]"),
    "within a row of plain values": ("[{0: 0} for _ in range(2000)]", "row = ROWS[5]; row[0] = middle()", "ROWS[5][0]"),
    "within a field": ("[([],) for _ in range(2000)]", "row = ROWS[5][0]; row.append(middle())", "ROWS[5][0][0]"),
    "after it has grown": ("[0] * 2000", "ROWS[-2] = middle()", "ROWS[-2]"),
}


@pytest.mark.parametrize("bound", ["test_it.py", "test_it.py::test_second"])
@pytest.mark.parametrize("way", OVERWRITES)
def test_a_member_of_a_large_table_is_replaced(project, way, bound):
    start, store, read = OVERWRITES[way]
    product = f"""
        ROWS = {start}
        def value(): return 7
        def middle(): return value()
        def put(table, item): table[5] = item
        def grow(): {"ROWS.extend([0, 0])" if "grown" in way else "pass"}
        def fill(): {store}
        def read(): return {read}
        def beside(): return 9
    """
    tests = """
        import shop
        def test_early(): shop.grow()
        def test_between(): shop.beside()
        def test_first(): shop.fill()
        def test_second(): assert shop.read() == 7
    """
    files = requirement("test_it.py::test_second")
    files["bindings.yaml"] += f"- {{id: all, text: It holds., tests: '{bound}'}}\n"
    assert project.write({"shop.py": product, "test_it.py": tests, **files}).record().status == 0
    assert project.edit("shop.py", "return 9", "return 10").states()["it"] == "met"
    assert project.edit("shop.py", "return 7", "return 6").states()["it"] == "out_of_date"


def test_the_readers_of_a_large_table_stay_apart(project):
    product = """
        ROWS = [[n] for n in range(2000)]
        def value(): return 7
        def scaled(): return ROWS[1][0] * value()
        def plain(): return ROWS[2][0]
    """
    tests = "import shop\ndef test_first(): assert shop.scaled()\ndef test_second(): assert shop.plain()\n"
    files = requirement("test_it.py::test_second")
    files["bindings.yaml"] += "- {id: all, text: It holds., tests: test_it.py}\n"
    assert project.write({"shop.py": product, "test_it.py": tests, **files}).record().status == 0
    assert project.edit("shop.py", "7", "6").states() == {"it": "met", "all": "out_of_date"}


@pytest.mark.parametrize(
    ("start", "place"), [("{0: Line(), 1: None}", "[0]"), ("[Line(), None]", "[0]"), ("Pool(Line())", ".__line__")]
)
def test_an_object_that_a_test_removes_is_freed(project, start, place):
    tests = f"""
        import weakref
        class Line: pass
        class Pool:
            __line__ = None
            def __init__(self, line): Pool.__line__ = line
            def __setattr__(self, name, value): setattr(Pool, name, value)
        POOL = {start}
        LINE = weakref.ref(POOL{place})
        def test_close(): POOL{place} = None
        def test_closed(): assert LINE() is None
    """
    assert project.write({"test_it.py": tests}).record().status == 0


def test_a_fixture_that_is_set_up_anew_forgets_what_it_could_have_asked_for(project):
    """pytest-django gives every test a fixture such as `everywhere`."""
    conftest = """
    import pytest, shop

    @pytest.fixture(scope="session")
    def stock():
        return shop.stock()

    @pytest.fixture(scope="class", autouse=True)
    def everywhere(request):
        if request.cls:
            request.cls.stock = request.getfixturevalue("stock")
    """
    tests = """
    import pytest

    @pytest.mark.ponens("named")
    def test_named(stock):
        assert stock

    @pytest.mark.ponens("apart")
    def test_apart():
        assert True

    class TestAsked:
        def test_first(self):
            assert self.stock

        @pytest.mark.ponens("asked")
        def test_second(self):
            assert self.stock
    """
    project.write({"conftest.py": conftest, "test_it.py": tests, "shop.py": "def stock():\n    return 1\n"}).record()
    project.edit("shop.py", "1", "2")
    assert outdated(project) == {"named", "asked", "test-suite"}


def test_an_attribute_means_only_the_classes_in_use(project):
    product = (
        "class A:\n  name = 'a'\n  size = 1\nclass B:\n  name = 'b'\ndef show(x): return x.name\ndef area(x): x.size\n"
    )
    tests = "from shop import A, show\ndef test_it():\n  assert show(A()) == 'a'\n"
    project.write({"shop.py": product, "test_it.py": tests, **requirement("test_it.py")}).record()
    assert project.edit("shop.py", "'b'", "'c'").edit("shop.py", "= 1", "= 2").states() == {"it": "met"}
    assert project.edit("shop.py", "'a'", "'d'").states() == {"it": "out_of_date"}


@pytest.mark.parametrize("seeker", ["tests/seeker.py", "site-packages/seeker.py"])
def test_a_module_that_was_not_found_counts_once_it_exists(project, seeker):
    files = {
        "pytest.ini": "[pytest]\npythonpath = . tests site-packages\n",
        "shop/__init__.py": "",
        seeker: "import importlib.util\ndef has(name): return importlib.util.find_spec('shop.' + name)\n",
        "tests/test_it.py": "import seeker\ndef test_it():\n  assert not seeker.has('extra')\n",
    }
    project.write(files | requirement("tests")).record()
    assert project.write({"shop/unsought.py": ""}).states() == {"it": "met"}
    assert project.write({"shop/extra/__init__.py": ""}).states() == {"it": "out_of_date"}


def test_what_another_plugins_wrapper_calls_for_a_test_counts(project):
    plugin = """
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_setup(item):
            yield
            item.funcargs["case"] = item.funcargs["case"]()
    """
    tests = "import pytest, cases\n@pytest.mark.parametrize('case', cases.ALL)\ndef test_it(case):\n  assert case\n"
    files = {"site-packages/lazy.py": plugin, "cases.py": "def one(): return 7\nALL = [one]\n", "test_it.py": tests}
    project.write(files | requirement("test_it.py")).record("-p", "lazy", env={"PYTHONPATH": "site-packages"})
    assert project.states() == {"it": "met"}
    assert project.edit("cases.py", "7", "0").states() == {"it": "out_of_date"}


@pytest.mark.parametrize("reader", ["tests/golden.py", "site-packages/golden.py"])
def test_a_golden_file_that_an_earlier_test_read_is_test_data(project, reader):
    files = {
        "pytest.ini": "[pytest]\npythonpath = tests site-packages\n",
        reader: """
            SEEN = {}
            def read(name):
                if name not in SEEN:
                    with open(f"tests/golden/{name}.txt") as file:
                        SEEN[name] = file.read()
                return SEEN[name]
        """,
        "tests/golden/test_a.txt": "1",
        "tests/golden/test_b.txt": "1",
        "tests/test_a.py": "import golden\ndef test_it():\n  assert golden.read('test_a')\n",
        "tests/test_b.py": "import golden\n"
        + "".join(f"def test_{n}():\n  assert golden.read('test_b')\n" for n in "12"),
    }
    project.write(files | requirement("tests/test_b.py::test_2")).record(trace="base.json")
    project.write({"tests/golden/test_a.txt": "2"}).record()
    assert project.gate("--base", "base.json")["verdict"]["state"] == "pass"
    project.write({"tests/golden/test_b.txt": "2"}).record()
    assert [loss["id"] for loss in project.gate("--base", "base.json")["integrity"]["lost"]] == [
        "tests/golden/test_b.txt"
    ]


@pytest.mark.parametrize("body", ["return int('{0.size}'.format(x))", "match x:\n    case A(size=size): return size"])
def test_an_attribute_counts_however_it_is_read(project, body):
    product = f"class A:\n  size = 7\ndef area(x):\n  {body}\n"
    tests = "from shop import A, area\ndef test_it():\n  assert area(A()) == 7\n"
    project.write({"shop.py": product, "test_it.py": tests, **requirement("test_it.py")}).record()
    assert project.edit("shop.py", "7", "8").states() == {"it": "out_of_date"}

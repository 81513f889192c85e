"""Which project file a file on this machine is, or is an installed copy of."""

import sys
import sysconfig
from contextlib import suppress
from functools import cached_property

from ponens.source.modules import import_names
from ponens.workspace.letter_case import folded
from ponens.workspace.project import NOT_PROJECT, Project, is_test_side
from pytest_ponens.observe import real

# A package here that shares its name with an installed one is not the source of it.
_NOT_INSTALLED = frozenset({"benchmarks", "docs", "examples", "third_party", "vendor", "vendored", "_vendor"})


class Locator:
    """Maps locations on this machine to project paths, and learns of installed copies as they are imported."""

    def __init__(self, project: Project, test_paths: tuple[str, ...]) -> None:
        self._root = str(project.root)
        self._tracked = project.tracked
        self._files = project.files
        self._top = real.os.path.join(project.top, "")
        installed = sysconfig.get_paths()
        self._standard = real.os.path.join(real.os.path.realpath(installed["stdlib"]), "")
        self._installed = installed["stdlib"], installed["purelib"]
        self._folders: dict[str, str] = {}
        self._importable = {
            name: path
            for name, path in import_names(self._files).items()
            if not is_test_side(path, test_paths)
            and _NOT_INSTALLED.isdisjoint(path.split("/")[: -name.count(".") - 1 - path.endswith("/__init__.py")])
        }
        root = real.os.path.join(project.root, "")
        self._known = {real.os.path.normpath(root + path): path for path in self._files if path.endswith(".py")}
        """Settles most questions without a call that a test may have patched."""
        self._tops = {name.partition(".")[0] for name in self._importable}
        self._copied: dict[str, str] = {}
        """Folders of installed packages, and the checkout's folder for each."""

    def _relative(self, location: str) -> str:
        return real.os.path.relpath(location, self._root).replace(real.os.sep, "/")

    @cached_property
    def _spellings(self) -> dict[str, str]:
        locations = (real.os.path.normpath(f"{self._root}/{path}") for path in self._files)
        return {folded(location): location for location in locations}

    def _as_listed(self, location: str) -> str:
        """On a disk that ignores letter case, code may reach a project file by another spelling."""
        listed = self._spellings.get(folded(location), location)
        with suppress(OSError):
            if listed != location and real.os.path.samefile(listed, location):
                return listed
        return location

    def inside(self, location: str) -> str | None:
        """The relative path of anything in the project's folders, whether or not it exists."""
        return self._path_of(real.os.path.realpath(location))

    def _actual_source(self, location: str) -> str:
        """As `realpath`, which would look at every folder above each of a library's modules again."""
        folder, name = real.os.path.split(location)
        if not folder.startswith(self._installed) or real.os.path.islink(location):
            return real.os.path.realpath(location)
        if folder not in self._folders:
            self._folders[folder] = real.os.path.realpath(folder)
        return real.os.path.join(self._folders[folder], name)

    def _path_of(self, actual: str) -> str | None:
        actual = self._as_listed(actual)
        if folder := next((folder for folder in self._copied if actual.startswith(folder)), None):
            return self._copied[folder] + actual[len(folder) :].replace(real.os.sep, "/")
        if not (actual + real.os.sep).startswith(self._top):
            return None
        path = self._relative(actual)
        # Other environments are known only by what they hold, which is looked at when the tests are over.
        if path in self._files or NOT_PROJECT.isdisjoint(path.split("/")[:-1]):
            return path
        return None

    def alias(self, location: str, path: str) -> str | None:
        """The other name under which `location` reaches a project file, through a symbolic link of the project."""
        if path not in self._files or not (spelled := real.os.path.abspath(location)).startswith(self._top):
            return None
        if (name := self._relative(spelled)) == path:
            return None
        folders = (name[:end] for end, letter in enumerate(name) if letter == "/")
        if name in self._files or not self._tracked.isdisjoint(folders):
            return name
        return None

    def source(self, location: str) -> str | None:
        if not location.endswith(".py"):
            return None
        path = self._known.get(location) or self._path_of(self._actual_source(location))
        if path not in self._files:
            return None
        return path

    def module(self, name: str, location: str) -> str | None:
        """Like `source`, but knowing the module's name it recognises a copy, such as tox installs."""
        if (path := self.source(location)) or not location.endswith(".py"):
            return path
        if (top := name.partition(".")[0]) not in self._tops:
            return None
        actual = real.os.path.realpath(location)
        if top in sys.stdlib_module_names and actual.startswith(self._standard):
            return None
        if not (path := self._importable.get(name)):
            # A copy may hold a module that the checkout has lost.
            if actual.startswith(tuple(self._copied)):
                return self.inside(location)
            return None
        if real.os.path.basename(actual) == "__init__.py" and path.endswith("/__init__.py"):
            self._copied[real.os.path.join(real.os.path.dirname(actual), "")] = path.removesuffix("__init__.py")
        return path

    def is_copy(self, path: str, location: str) -> bool:
        return location not in self._known and real.os.path.realpath(
            real.os.path.join(self._root, path)
        ) != real.os.path.realpath(location)

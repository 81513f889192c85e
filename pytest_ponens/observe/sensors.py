"""Learning which functions run, as cheaply as this Python allows. Neither way touches `sys.settrace`."""

import sys
import threading
from types import CodeType, FrameType
from typing import Protocol


class Sensor(Protocol):
    """Reports the functions that are entered. Each Python has one kind, which `new_sensor` makes."""

    def watch(self, code: CodeType) -> None:
        """Report this code, and the functions that it defines. Other code may be reported too."""

    def resume(self, afresh: bool) -> bool:
        """Report functions from now on; if `afresh`, even those already reported. False if the hook is taken."""

    def pause(self) -> bool:
        """Reports are not needed for now. False if the hook was taken since `resume`."""

    def take(self) -> list[CodeType]:
        """What has run since the last call."""

    def stop(self) -> None: ...


if sys.version_info >= (3, 12):
    _EVENTS = sys.monitoring.events.PY_START | sys.monitoring.events.PY_RESUME
    _NAME = "pytest-ponens"
    _MANY = 32

    def _is_alone() -> bool:
        tools = list(filter(None, map(sys.monitoring.get_tool, range(6))))
        return tools == [_NAME] and sys.gettrace() is None and sys.getprofile() is None

    class _Monitoring:
        """Only watched code reports, once, and is then switched off until `resume`. The rest runs at full speed."""

        def __init__(self) -> None:
            monitoring = sys.monitoring
            # Debuggers, coverage and profilers use 0 to 2, Hypothesis insists on 3 and CrossHair on 4.
            self._tool = next((tool for tool in (5, 4, 3) if monitoring.get_tool(tool) is None), None)
            self._watched: dict[int, CodeType] = {}
            self._seen: list[CodeType] = []
            self._spent: list[CodeType] = []
            note, disable = self._seen.append, monitoring.DISABLE

            def entered(code: CodeType, _offset: int) -> object:
                note(code)
                return disable

            if self._tool is not None:
                monitoring.use_tool_id(self._tool, _NAME)
                for event in (monitoring.events.PY_START, monitoring.events.PY_RESUME):
                    monitoring.register_callback(self._tool, event, entered)

        def watch(self, code: CodeType) -> None:
            if self._tool is not None and self.pause() and id(code) not in self._watched:
                self._watched[id(code)] = code
                sys.monitoring.set_local_events(self._tool, code, _EVENTS)
                for constant in code.co_consts:
                    if type(constant) is CodeType:
                        self.watch(constant)

        def resume(self, afresh: bool) -> bool:
            if self._tool is None or not self.pause():
                return False
            if not (afresh and self._spent):
                return True
            # A restart costs a little for all code that runs, and would undo what another tool has switched off.
            if len(self._spent) > _MANY and _is_alone():
                sys.monitoring.restart_events()
            else:
                for code in self._spent:
                    sys.monitoring.set_local_events(self._tool, code, 0)
                    sys.monitoring.set_local_events(self._tool, code, _EVENTS)
            self._spent = []
            return True

        def pause(self) -> bool:
            return self._tool is not None and sys.monitoring.get_tool(self._tool) == _NAME

        def take(self) -> list[CodeType]:
            seen = self._seen[:]
            del self._seen[: len(seen)]
            self._spent += seen
            return seen

        def stop(self) -> None:
            if self._tool is not None and self.pause():
                for code in self._watched.values():
                    sys.monitoring.set_local_events(self._tool, code, 0)
                sys.monitoring.free_tool_id(self._tool)
            self._tool, self._watched = None, {}

    def new_sensor() -> Sensor:
        return _Monitoring()

else:
    import cProfile
    from operator import attrgetter

    from pytest_ponens.child import ThreadHook, in_turn
    from pytest_ponens.observe import real

    _CODE = attrgetter("code")

    class _Profiling(cProfile.Profile):
        """The standard profiler is the only hook written in C. Other threads get a slower one in Python."""

        def __init__(self) -> None:
            super().__init__(subcalls=False, builtins=False)
            self._elsewhere: dict[int, CodeType] = {}
            self._enabled = self._has_statistics = False
            self._in_threads = ThreadHook(self)
            if threading.getprofile() is None:
                threading.setprofile(self._in_threads)

        def __call__(self, frame: FrameType, event: str, _argument: object) -> None:
            # Also what runs if a test saves `sys.getprofile()` and puts it back.
            if event == "call":
                self._elsewhere[id(frame.f_code)] = frame.f_code

        def watch(self, code: CodeType) -> None:
            pass

        def resume(self, afresh: bool) -> bool:
            if sys.getprofile() not in (None, self):
                return False
            self._enabled = self._has_statistics = True
            in_turn(self.enable)
            return real.threading.getprofile() is self._in_threads

        def pause(self) -> bool:
            held = sys.getprofile() is self
            if held:
                in_turn(self.disable)
            lost, self._enabled = self._enabled and not held, False
            return not lost

        def take(self) -> list[CodeType]:
            seen: list[CodeType] = []
            if self._has_statistics:
                # They are many short-lived objects, which would set off one collection after another.
                collecting = real.gc.isenabled()
                real.gc.disable()
                seen += map(_CODE, self.getstats())
                if collecting:
                    real.gc.enable()
                self.clear()
                self._has_statistics = False
            if self._elsewhere:
                elsewhere, self._elsewhere = self._elsewhere, {}
                seen += list(elsewhere.values())
            return seen

        def stop(self) -> None:
            self.pause()
            if threading.getprofile() is self._in_threads:
                threading.setprofile(None)

    def new_sensor() -> Sensor:
        return _Profiling()

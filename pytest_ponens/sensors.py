"""Learning which functions run, as cheaply as this Python allows. Neither way touches `sys.settrace`."""

import sys
import threading
from types import CodeType, FrameType
from typing import Protocol


class Sensor(Protocol):
    def resume(self) -> bool:
        """Report every function from now on, even those already reported. False if another tool holds the hook."""

    def pause(self) -> bool:
        """Reports are not needed for now. False if the hook was taken since `resume`."""

    def take(self) -> list[CodeType]:
        """What has run since the last call."""

    def stop(self) -> None: ...


if sys.version_info >= (3, 12):

    class _Monitoring:
        """Each function reports once and is then switched off, so code that nobody asks about runs at full speed."""

        def __init__(self) -> None:
            monitoring = sys.monitoring
            # The other ids are reserved for debuggers, coverage, profilers and optimisers.
            self._tool = next((tool for tool in (4, 3) if monitoring.get_tool(tool) is None), None)
            self._seen: list[CodeType] = []
            note, disable = self._seen.append, monitoring.DISABLE

            def entered(code: CodeType, _offset: int) -> object:
                note(code)
                return disable

            if self._tool is not None:
                monitoring.use_tool_id(self._tool, "pytest-ponens")
                for event in (monitoring.events.PY_START, monitoring.events.PY_RESUME):
                    monitoring.register_callback(self._tool, event, entered)
                monitoring.set_events(self._tool, monitoring.events.PY_START | monitoring.events.PY_RESUME)

        def resume(self) -> bool:
            if held := self.pause():
                sys.monitoring.restart_events()
            return held

        def pause(self) -> bool:
            return self._tool is not None and bool(sys.monitoring.get_events(self._tool))

        def take(self) -> list[CodeType]:
            seen = self._seen[:]
            del self._seen[: len(seen)]
            return seen

        def stop(self) -> None:
            if self._tool is not None and sys.monitoring.get_tool(self._tool) == "pytest-ponens":
                sys.monitoring.set_events(self._tool, 0)
                sys.monitoring.free_tool_id(self._tool)
            self._tool = None

    def new_sensor() -> Sensor:
        return _Monitoring()

else:
    import cProfile

    class _Profiling(cProfile.Profile):
        """The standard profiler is the only hook written in C. Other threads get a slower one in Python."""

        def __init__(self) -> None:
            super().__init__(subcalls=False, builtins=False)
            self._elsewhere: dict[int, CodeType] = {}
            self._enabled = False
            self._in_threads = threading.getprofile() is None
            if self._in_threads:
                threading.setprofile(self)

        def __call__(self, frame: FrameType, event: str, _argument: object) -> None:
            # Also what runs if a test saves `sys.getprofile()` and puts it back.
            if event == "call":
                self._elsewhere[id(frame.f_code)] = frame.f_code

        def resume(self) -> bool:
            if sys.getprofile() not in (None, self):
                return False
            self._enabled = True
            self.enable()
            return threading.getprofile() is self

        def pause(self) -> bool:
            held = sys.getprofile() is self
            if held:
                self.disable()
            lost, self._enabled = self._enabled and not held, False
            return not lost

        def take(self) -> list[CodeType]:
            seen = [entry.code for entry in self.getstats() if not isinstance(entry.code, str)]
            self.clear()
            elsewhere, self._elsewhere = self._elsewhere, {}
            return [*seen, *list(elsewhere.values())]

        def stop(self) -> None:
            self.pause()
            if self._in_threads and threading.getprofile() is self:
                threading.setprofile(None)

    def new_sensor() -> Sensor:
        return _Profiling()

"""An env that misbehaves on request, graded apart from its world."""

import os
import socket
import sys
import threading
import time
from typing import Annotated, Any, Literal

from agentrt_bridge import OPTIONS, Brief, Grader, Outcome, Result, Run, Task, World, serve, tool

print("noise at import")


class Rough(World):
    count = 0

    def brief(self) -> Brief:
        return Brief(opening=f"steps={self.episode.steps} options={OPTIONS}", info={"fresh": True})

    @tool()
    def add(
        self, by: Annotated[int, "How much."], tags: list[str] | None = None, mode: Literal["a", "b"] = "a"
    ) -> Result:
        """Add to the count."""
        self.count += by
        os.system("echo noise from a child; cat")
        return Result(str(self.count), info={"count": self.count})

    @tool()
    def own(self, fault: str) -> Result | str:
        """Fail in the env's own code."""
        print("last words \x1b[2J", file=sys.stderr)
        if fault == "raise":
            raise KeyError("no such thing")
        if fault == "interrupt":
            threading.Thread(target=time.sleep, args=[600]).start()
            raise KeyboardInterrupt
        if fault == "exit":
            os._exit(3)
        if fault == "hang":
            time.sleep(600)
        if fault == "memory":
            hoard = []
            while True:
                hoard.append(b"x" * (16 << 20))
        if fault == "interfaces":
            return " ".join(name for _, name in socket.if_nameindex())
        odd: dict[str, Any] = {
            "flood": "x" * (33 << 20),
            "stop": Result("", stop="=cmd()"),
            "type": Result(5),  # type: ignore[arg-type]
            "nan": Result("", info={"x": float("nan")}),
        }
        return odd[fault]  # type: ignore[no-any-return]

    @tool(runs_code=True)
    def code(self, fault: str) -> Result | str:
        """Fail in the agent's code."""
        self.count += 100
        return self.own(fault)

    def state(self) -> int:
        return self.count


class Count(Grader):
    def grade(self, run: Run) -> Outcome:
        return Outcome(self.episode.state == 2, self.episode.state / 2, {"ended_by": run.ended_by})

    def changes(self) -> str:
        return f"the count is {self.episode.state}"


serve(
    Rough,
    grader=Count,
    suites=["twice", "main"],
    tasks=lambda suite: [Task("a")] * (2 if suite == "twice" else 1),
    practice=lambda: [Task("p", context="p")],
)

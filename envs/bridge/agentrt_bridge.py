"""Serves a Python env to agentrt, as JSON lines on standard input and output.

An adapter subclasses World, marks its tools with @tool and calls serve. Each process holds one
world at most, and every call runs on its main thread. Import this module before any other: from
then on, whatever is printed goes to standard error and cannot be mistaken for a reply.

It needs Python 3.10 or later and the standard library alone.
"""

from __future__ import annotations

import dataclasses
import faulthandler
import inspect
import json
import os
import sys
import traceback
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NoReturn, TypeVar

# The reasons for which a Result stops an episode.
DONE = "done"
GAVE_UP = "gave_up"
STEP_LIMIT = "step_limit"

OPTIONS: dict[str, Any] = json.loads(os.environ.get("AGENTRT_OPTIONS") or "null") or {}
"""The env's settings."""


@dataclass
class Task:
    """Labels are public, and data is the env's own. A practice world has a context."""

    id: str
    labels: dict[str, str] = field(default_factory=dict)
    data: Any = None
    context: str = ""
    instruction: str = ""
    conditions: list[str] = field(default_factory=list)


@dataclass
class Episode:
    """What a world is opened with."""

    task: Task
    steps: int = 0  # the limit on tool calls, which agentrt enforces; 0 for none
    raw: bool = False  # upstream's untrimmed text is wanted, with no limits
    state: Any = None  # for a Grader: the last that World.state returned


@dataclass
class Brief:
    """What the agent is given. Instructions are the same for every task."""

    opening: str = ""
    instructions: str = ""
    hints: str = ""
    goal: str = ""  # the part of the opening that states the task
    ends_on_text: bool = False  # a reply with no call is the normal way to finish
    has_solution: bool = True  # False for a task that solution cannot solve
    values: dict[str, Any] = field(default_factory=dict)  # for a built-in env's prompt templates
    info: dict[str, Any] = field(default_factory=dict)  # for people and tests, never the agent


@dataclass
class Result:
    """What a tool answers. A tool that raises is a fault of the env, not of the agent."""

    text: str
    is_error: bool = False
    stop: str = ""
    info: dict[str, Any] = field(default_factory=dict)  # for people and tests, never the agent


@dataclass
class Run:
    """How the agent stopped, and its last words."""

    ended_by: str
    answer: str


@dataclass
class Outcome:
    """A grade. The score is from 0 to 1, and by default follows success."""

    success: bool
    score: float | None = None
    info: dict[str, Any] = field(default_factory=dict)


@dataclass
class Call:
    """One step of a reference solution."""

    name: str
    arguments: dict[str, Any]


class Grader:
    """Judges an episode. Only grade is required."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode

    def grade(self, run: Run) -> Outcome:
        raise NotImplementedError("define grade(self, run)")

    def solution(self) -> Iterable[Call]:
        """Returns the calls that solve the task from its start."""
        raise NotImplementedError

    def changes(self) -> str:
        """Says what has changed in the world, as evidence for a judge."""
        raise NotImplementedError


class World(Grader):
    """One freshly reset instance of an env. It is its own Grader unless serve is given another."""

    def brief(self) -> Brief:
        raise NotImplementedError("define brief(self)")

    def state(self) -> Any:
        """Returns, as JSON data, all that a separate Grader needs. It is asked after every call."""
        raise NotImplementedError("define state(self), since serve was given a grader")


_Method = TypeVar("_Method", bound=Callable[..., "Result | str"])


def tool(*, once_per_turn: bool = False, runs_code: bool = False, checked: bool = True) -> Callable[[_Method], _Method]:
    """Offers a method to the agent, described by its docstring and its annotations.

    Annotated[str, "text"] describes a parameter. With runs_code, running out of time or memory in
    the tool is the agent's doing, and the episode is graded; that needs a separate Grader.
    Without checked, arguments reach the method just as the agent wrote them.
    """

    def mark(method: _Method) -> _Method:
        method.__dict__["agentrt_tool"] = {"once_per_turn": once_per_turn, "runs_code": runs_code, "checked": checked}
        return method

    return mark


_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


def _schema(hint: Any) -> dict[str, Any]:
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return _schema(inner[0]) | {"description": str(inner[1])}
    if origin in (typing.Union, types.UnionType):
        others = [t for t in inner if t is not type(None)]
        return _schema(others[0]) if len(others) == 1 else {}
    if origin is typing.Literal:
        return _schema(type(inner[0])) | {"enum": list(inner)}
    kind = _JSON_TYPES.get(origin or hint)
    if kind == "array":
        return {"type": kind, "items": _schema(inner[0]) if inner else {}}
    return {"type": kind} if kind else {}


def _describe_tool(name: str, method: Callable[..., Any]) -> dict[str, Any]:
    hints = typing.get_type_hints(method, include_extras=True)
    parameters = list(inspect.signature(method).parameters.values())[1:]
    return {
        "name": name,
        "description": inspect.getdoc(method) or "",
        "parameters": {
            "type": "object",
            "properties": {p.name: _schema(hints.get(p.name)) for p in parameters},
            "required": [p.name for p in parameters if p.default is p.empty],
        },
        **method.__dict__["agentrt_tool"],
    }


def _misfit(name: str, value: Any, schema: dict[str, Any]) -> str:
    want, got = schema.get("type"), _JSON_TYPES.get(type(value))
    if want and want != got and (want, got) != ("number", "integer"):
        return f"{name} must be of type {want}"
    if value not in schema.get("enum", [value]):
        return f"{name} must be one of {json.dumps(schema['enum'])}"
    faults = (_misfit(f"each item of {name}", item, schema["items"]) for item in (value if "items" in schema else []))
    return next(filter(None, faults), "")


@dataclass
class _Server:
    """Each public method answers the request of the same name."""

    world_type: type[World]
    grader_type: type[Grader] | None
    suites: Sequence[str]
    list_tasks: Callable[[str], Iterable[Task]] | None
    list_practice: Callable[[], Iterable[Task]] | None
    world: World = field(init=False)
    grader: Grader = field(init=False)
    tools: dict[str, dict[str, Any]] = field(init=False)

    def describe(self) -> dict[str, Any]:
        return {"suites": list(self.suites), "practice": self.list_practice is not None}

    def tasks(self, suite: str) -> list[Task]:
        if self.list_tasks is None:
            raise NotImplementedError("give serve a tasks function")
        return list(self.list_tasks(suite))

    def practice(self) -> list[Task]:
        return list(self.list_practice()) if self.list_practice else []

    def open(self, task: dict[str, Any], steps: int, raw: bool) -> dict[str, Any]:
        self.grader = self.world = self.world_type(Episode(Task(**task), steps, raw))
        methods = {name: m for base in reversed(self.world_type.__mro__) for name, m in vars(base).items()}
        self.tools = {name: _describe_tool(name, m) for name, m in methods.items() if hasattr(m, "agentrt_tool")}
        grader = self.grader_type or self.world_type
        brief = self.world.brief()
        return vars(brief) | {
            "tools": list(self.tools.values()),
            "apart": self.grader_type is not None,
            "solves": brief.has_solution and grader.solution is not Grader.solution,
            "describes": grader.changes is not Grader.changes,
            "state": self._state(),
        }

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        schema = self.tools[name]["parameters"]
        given = {k: v for k, v in arguments.items() if k in schema["properties"] and v is not None}
        faults = [f"{k} is missing" for k in schema["required"] if k not in given]
        faults += filter(None, (_misfit(k, v, schema["properties"][k]) for k, v in given.items()))
        if not self.tools[name]["checked"]:
            result = getattr(self.world, name)(**arguments)
        elif faults:
            result = Result(f"Error: {name} was not run: {'; '.join(faults)}.", is_error=True)
        else:
            result = getattr(self.world, name)(**given)
        return vars(Result(result) if isinstance(result, str) else result) | {"state": self._state()}

    def restore(self, task: dict[str, Any], steps: int, raw: bool, state: Any = None) -> None:
        assert self.grader_type is not None
        self.grader = self.grader_type(Episode(Task(**task), steps, raw, state))

    def grade(self, ended_by: str, answer: str) -> Outcome:
        outcome = self.grader.grade(Run(ended_by, answer))
        if outcome.score is None:
            outcome.score = float(outcome.success)
        return outcome

    def solution(self) -> list[Call]:
        return list(self.grader.solution())

    def changes(self) -> str:
        return self.grader.changes()

    def _state(self) -> Any:
        return self.world.state() if self.grader_type else None


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not JSON data")


# Programs that the adapter starts do not inherit these, and nothing but serve uses them.
_requests = os.fdopen(os.dup(0), "rb")
_replies = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)


def serve(
    world: type[World],
    *,
    tasks: Callable[[str], Iterable[Task]] | None = None,
    suites: Sequence[str] = ("train", "test"),
    practice: Callable[[], Iterable[Task]] | None = None,
    grader: type[Grader] | None = None,
) -> NoReturn:
    """Answers agentrt's requests until its input ends.

    tasks lists the suite that it is given, in a stable order, and practice lists practice worlds.
    A grader runs in a fresh sandbox, out of the agent's reach, on what World.state last returned.
    """
    server = _Server(world, grader, suites, tasks, practice)
    for line in _requests:
        request = json.loads(line)
        # Shortly before agentrt gives up on a request, show where it is stuck.
        faulthandler.dump_traceback_later(request["seconds"] * 0.9, file=2)
        try:
            result = getattr(server, request["op"])(**request["args"])
            reply = json.dumps({"id": request["id"], "result": result}, default=_plain, allow_nan=False)
        except BaseException:  # even an exit, which would wait on other threads and look like a hang
            reply = json.dumps({"id": request["id"], "error": traceback.format_exc()})
        faulthandler.cancel_dump_traceback_later()
        _replies.write(reply.encode() + b"\n")
        _replies.flush()
    sys.stderr.flush()
    os._exit(0)  # a thread left running must not keep the sandbox alive

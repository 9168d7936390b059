"""Write a memory method for `agentrt run --method python:FILE`.

FILE defines one subclass of Method. This module needs only the standard library, and agentrt
puts it on the path.
"""

from __future__ import annotations

import importlib.util
import json
import os
import random
import sys
import traceback
import urllib.error
import urllib.request
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, TextIO


@dataclass(frozen=True)
class Task:
    """What the agent is told, and the task's public labels."""

    goal: str
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Episode:
    """One attempt at a task. `success` is None under --feedback none."""

    task: str
    goal: str
    success: bool | None
    text: str  # the turns, written out for a model
    briefing: str  # the agent's instructions and tools, written out for a model
    turns: list[dict[str, Any]] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    steps: int = 0
    ended_by: str = ""


class Method:
    """Override learn, advise, save and load.

    A run is resumed by giving a new instance the same episodes, with each model call answered from
    the journal. So learn must be deterministic, and advise must change nothing.
    """

    # Defaults, which --build, --advise and --sweep change. A frozen memory is learnt without the second.
    build_settings: ClassVar[dict[str, Any]] = {}
    advise_settings: ClassVar[dict[str, Any]] = {}
    needs_embeddings: ClassVar[bool] = False

    settings: dict[str, Any]
    folder: Path  # empty at first, and deleted at the end

    def start(self) -> None:
        """Make an empty memory. It is called first."""

    def learn(self, episode: Episode) -> None:
        raise NotImplementedError

    def advise(self, task: Task) -> str:
        """Return text for the end of the agent's system prompt."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def load(self, folder: Path) -> None:
        """Read what save wrote. It is called after start."""
        raise NotImplementedError

    def lessons(self) -> Sequence[str]:
        """Return the memory as texts, for people to read in the viewer."""
        return []

    def ask(self, prompt: str, model: str = "aux") -> str:
        """Ask --aux-model or, with model="agent", the agent's."""
        reply = _post("chat/completions", {"model": model, "messages": [{"role": "user", "content": prompt}]})
        return str(reply["choices"][0]["message"]["content"] or "")

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [item["embedding"] for item in _post("embeddings", {"input": list(texts)})["data"]]

    def attempt(self, episode: Episode, advice: str = "") -> Episode:
        """From learn, have the agent try the episode's task again. It is paid for, and is in no score."""
        return _episode(_post("attempts", {"task": episode.task, "advice": advice}))


def _episode(data: dict[str, Any]) -> Episode:
    return Episode(**{f.name: data[f.name] for f in fields(Episode) if f.name in data})


def _post(path: str, body: dict[str, Any]) -> dict[str, Any]:
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
    request = urllib.request.Request(f"{os.environ['OPENAI_BASE_URL']}/{path}", json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return dict(json.load(response))
    except urllib.error.HTTPError as error:
        raise RuntimeError(json.load(error)["error"]["message"]) from None


def _load(path: Path) -> type[Method]:
    # A file may be named after the package that it wraps, and must then not be imported in its place.
    if path.stem.isidentifier() and importlib.util.find_spec(path.stem) is None:
        sys.modules[path.stem] = None  # type: ignore[assignment]
    sys.path.append(str(path.parent))
    module = type(sys)("agentrt_user_method")
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(Path(__file__).with_name("method.source").read_bytes(), path, "exec"), vars(module))
    own = {v for v in vars(module).values() if isinstance(v, type) and v.__module__ == module.__name__}
    found = [c for c in own if issubclass(c, Method) and not c.__subclasses__()]
    if len(found) != 1:
        raise TypeError(f"{path.name} must define one subclass of agentrt_method.Method, and defines {len(found)}")
    for name in ("learn", "advise", "save", "load"):
        if getattr(found[0], name) is getattr(Method, name):
            raise TypeError(f"{found[0].__name__} must define {name}")
    return found[0]


def _seed(seed: str) -> None:
    """Fix the usual sources of chance, so that a resumed run makes the same requests."""
    random.seed(seed)
    _ids.seed("ids " + seed)


_ids = random.Random()


def _answer(method: Method, request: dict[str, Any]) -> Any:
    step, data = request["step"], request.get("data")
    _seed(request["seed"])
    if step == "start":
        method.settings, method.folder = request["data"]["settings"], Path(request["data"]["folder"])
        method.start()
    elif step == "learn":
        method.learn(_episode(request["data"]))
    elif step == "advise":
        advice = method.advise(Task(request["data"]["goal"], request["data"]["labels"] or {}))
        if not isinstance(advice, str):
            raise TypeError(f"advise must return a str, and returned {type(advice).__name__}")
        return advice
    elif step == "load":
        method.load(Path(str(data)))
    elif step == "save":
        method.save(Path(str(data)))
        return [str(lesson) for lesson in method.lessons()]
    return None


def _serve(path: Path, requests: TextIO, replies: TextIO) -> None:
    def reply(**answer: Any) -> None:
        print(json.dumps(answer), file=replies, flush=True)

    uuid.uuid4 = lambda: uuid.UUID(int=_ids.getrandbits(128), version=4)
    try:
        _seed("import")
        kind, method = _load(path), None
        for line in requests:
            request = json.loads(line)
            if request["step"] == "describe":
                halves = {"build": kind.build_settings, "advise": kind.advise_settings}
                reply(result={**halves, "embeddings": kind.needs_embeddings, "python": sys.executable})
            else:
                method = kind() if method is None else method
                reply(result=_answer(method, request))
    except BaseException:
        reply(error=traceback.format_exc())


def _main() -> None:
    os.set_inheritable(3, False)
    os.set_inheritable(4, False)
    _serve(Path(sys.argv[1]), open(3, encoding="utf-8"), open(4, "w", encoding="utf-8"))  # noqa: SIM115

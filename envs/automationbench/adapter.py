"""AutomationBench's tasks, API tools and rubric, without its runner.

The host mounts the package at /data/automationbench. The agent runs no code here, so a world can
hold its own assertions.
"""

import copy
import functools
import inspect
import json
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from agentrt_bridge import Brief, Episode, Outcome, Result, Run, Task, World, serve, tool

SCORED = ("sales", "marketing", "operations", "support", "finance", "hr")
MAX_CHANGES = 100


def rows(domain: str) -> dict[str, dict[str, Any]]:
    """Returns a domain's tasks by id. The loader adds noise records, so nothing may bypass it."""
    from automationbench.domains import get_domain_dataset

    parsed = [row | {"info": json.loads(row["info"])} for row in get_domain_dataset(domain)]
    by_id = {row["info"]["task_name"]: row for row in parsed}
    if len(by_id) != len(parsed):
        raise ValueError(f"two tasks of {domain} have the same task_name")
    return by_id


def tasks(suite: str) -> list[Task]:
    domains = SCORED if suite == "public" else [suite]
    return [Task(name, {"type": domain}) for domain in domains for name in rows(domain)]


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value if item is not None]
    return value


def differences(path: str, old: Any, new: Any) -> Iterator[str]:
    def show(value: Any) -> str:
        return json.dumps(without_nulls(value), ensure_ascii=False, default=str)[:1000]

    def keyed(items: list[Any]) -> dict[Any, Any]:
        by_id = {str(item["id"]): item for item in items if isinstance(item, dict) and "id" in item}
        return by_id if len(by_id) == len(items) else dict(enumerate(items))

    if isinstance(old, list) and isinstance(new, list):
        old, new = keyed(old), keyed(new)
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key not in new:
                yield f"removed {path}/{key}: {show(old[key])}"
            elif key not in old:
                yield f"added {path}/{key}: {show(new[key])}"
            else:
                yield from differences(f"{path}/{key}", old[key], new[key])
    elif old != new:
        yield f"changed {path} from {show(old)} to {show(new)}"


class Office(World):
    def __init__(self, episode: Episode) -> None:
        from automationbench.schema.world import WorldState

        super().__init__(episode)
        name = episode.task.context or episode.task.id
        self.row = rows(name.partition(".")[0])[name]
        info = self.row["info"]
        self.initial = without_nulls(info["initial_state"])
        # A practice world keeps nothing of its task but the starting state.
        self.assertions = [] if episode.task.context else without_nulls(info["assertions"])
        granted = [] if episode.task.context else info["zapier_tools"]

        services = [service for service in WorldState.model_fields if service != "meta"]
        allowed = {service for service in services if service in self.initial}
        for used in [*granted, *(assertion.get("type", "") for assertion in self.assertions)]:
            if owners := [service for service in services if f"{used}_".startswith(f"{service}_")]:
                allowed.add(max(owners, key=len))
        self.world = WorldState(**copy.deepcopy(self.initial))
        self.world.meta.allowed_services = sorted(allowed)
        # Building a world invents ids and times, so changes are measured from this very one.
        self.start = self.world.model_dump()

    def brief(self) -> Brief:
        task = self.episode.task
        said = {message["role"]: message["content"] for message in self.row["prompt"]}
        values = {
            "system": said.get("system", ""),
            "instruction": task.instruction if task.context else said["user"],
            "exploring": bool(task.context) and not task.instruction,
            "services": self.world.meta.allowed_services,
        }
        return Brief(goal=values["instruction"], ends_on_text=True, values=values)

    def grade(self, run: Run) -> Outcome:
        from automationbench.rubric import partial_credit, task_completed_correctly
        from automationbench.task_contract import task_contract_sha256

        state = {"info": {"assertions": self.assertions}, "world": self.world, "initial_state": self.initial}
        credit = float(partial_credit(state))  # first, since the next call reads what this one leaves
        success = bool(task_completed_correctly(state))
        verdicts = [
            {"type": verdict["type"], "passed": bool(verdict["passed"]), "excluded": bool(verdict.get("excluded"))}
            for verdict in state.get("_assertion_results", [])
        ]
        contract = task_contract_sha256(**{key: self.row[key] for key in ("example_id", "prompt", "info")})
        return Outcome(success, credit, {"assertions": verdicts, "task_contract_sha256": contract})

    def changes(self) -> str:
        lines = list(differences("", self.start, self.world.model_dump()))
        more = [f"and {len(lines) - MAX_CHANGES} more changes"] if len(lines) > MAX_CHANGES else []
        return "\n".join(lines[:MAX_CHANGES] + more) or "Nothing has changed."


def as_method(function: Callable[..., Any]) -> Callable[..., Result]:
    """Makes a tool of one of upstream's, with its own description and parameters, less the world."""
    parameters = dict(inspect.signature(function).parameters)
    takes_world = parameters.pop("world", None) is not None

    @functools.wraps(function)
    def method(office: Office, /, **arguments: Any) -> Result:
        arguments = {name: value for name, value in arguments.items() if value != {}}
        try:
            answer = function(**arguments | ({"world": office.world} if takes_world else {}))
        except (ImportError, OSError, MemoryError):
            raise  # the installation's fault, which must not pass for the agent's
        except Exception as error:
            return Result(f"{type(error).__name__}: {error}", is_error=True)
        return Result(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False, default=str))

    receiver = inspect.Parameter("office", inspect.Parameter.POSITIONAL_ONLY)
    method.__dict__["__signature__"] = inspect.Signature([receiver, *parameters.values()])
    return tool(checked=False)(method)


def main() -> None:
    # The package runs from a copy, as from a checkout, in case it writes beside its own files.
    checkout = Path("/tmp/checkout")
    shutil.copytree("/data/automationbench", checkout / "automationbench", copy_function=shutil.copyfile)
    for folder in checkout.glob("**/"):
        folder.chmod(0o700)
    sys.path.insert(0, str(checkout))
    from automationbench.tools.api import API_TOOLS

    for function in API_TOOLS:
        setattr(Office, function.__name__, as_method(function))
    serve(Office, tasks=tasks)


main()

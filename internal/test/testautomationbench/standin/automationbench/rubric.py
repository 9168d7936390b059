from typing import Any

from automationbench.schema.world import WorldState


def _holds(world: WorldState, assertion: dict[str, str]) -> bool:
    messages = getattr(world, assertion["type"].removesuffix("_has")).messages
    return any(message.text == assertion["text"] for message in messages)


def partial_credit(state: dict[str, Any]) -> float:
    start, results = WorldState(**state["initial_state"]), []
    for assertion in state["info"]["assertions"]:
        passed = _holds(state["world"], assertion)
        results.append({"type": assertion["type"], "passed": passed, "excluded": passed and _holds(start, assertion)})
    scored = [result["passed"] is True for result in results if not result["excluded"]]
    credit = sum(scored) / len(scored)
    state.update(_assertion_results=results, partial_credit=credit)
    return credit


def task_completed_correctly(state: dict[str, Any]) -> float:
    return float(state.get("partial_credit") == 1)

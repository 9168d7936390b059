"""PlanCraft's text mode behind agentrt's bridge. Upstream is imported late, so that listing is quick."""

from __future__ import annotations

import copy
import importlib
import importlib.metadata
import json
import random
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from agentrt_bridge import DONE, GAVE_UP, Brief, Call, Episode, Outcome, Result, Run, Task, World, serve, tool

SEARCH_SEED = 42  # as WikiTrace, so that a recipe reads the same at every search


def examples(split: str) -> list[dict[str, Any]]:
    path = importlib.metadata.distribution("plancraft").locate_file(f"plancraft/data/{split}.json")
    rows: list[dict[str, Any]] = json.loads(Path(str(path)).read_bytes())
    return rows


def tasks(suite: str) -> list[Task]:
    # An example's difficulty is no label, because one of its values is "impossible".
    return [Task(row["id"], {"type": row["target"]}) for row in examples(suite.replace("-", "."))]


def upstream(module: str) -> Any:
    return importlib.import_module(f"plancraft.{module}")


class Craft(World):
    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        wanted = episode.task.id
        splits = [split for split in ("train", "val", "test") if wanted.startswith(split.upper())]
        rows = [row for split in splits for row in examples(split) if row["id"] == wanted]
        if not rows:
            raise ValueError(f"there is no task {wanted}")
        self.row = rows[0]
        actions = upstream("environment.actions")
        self.handlers = {
            "move": actions.MoveActionHandler(),
            "smelt": actions.SmeltActionHandler(),
            "search": upstream("environment.search").GoldSearchActionHandler(),
            "impossible": actions.ImpossibleActionHandler(),
        }
        self.game = self.new_game()
        self.reason = ""

    def new_game(self) -> Any:
        example = upstream("config").PlancraftExample(**copy.deepcopy(self.row))  # playing changes it
        # agentrt counts the steps. Nobody sees the picture, so it is drawn small.
        return upstream("simple").PlancraftGymWrapper(example, max_steps=sys.maxsize, resolution="low")

    def brief(self) -> Brief:
        opening = self.game.step()[0]["text"]
        return Brief(opening=opening, goal=opening.partition("\n")[0], values={"Steps": self.episode.steps})

    @tool(once_per_turn=True)
    def take_action(
        self,
        action: Literal["move", "smelt", "search", "impossible"],
        argument: Annotated[str, "For move and smelt: from [I1] to [A1] with quantity 1. Else an item, or a reason."],
    ) -> Result:
        """Take one action at the crafting table and see the result."""
        # Upstream's handlers match anywhere in the text, so a reason that holds "move:" would be a move.
        self.game.actions = [self.handlers[action]]
        random.seed(SEARCH_SEED)
        observation, _, ended, _, info = self.game.step(f"{action}: {argument}")
        self.reason = self.reason or info.get("reason", "")
        stop = (DONE if self.game.success else GAVE_UP) if ended else ""
        return Result(observation["text"], stop=stop)

    def grade(self, run: Run) -> Outcome:
        info = {"reason": self.reason or "unfinished", "complexity": self.row["complexity_split"]}
        return Outcome(bool(self.game.success), info=info)

    def solution(self) -> list[Call]:
        commands = ["impossible: the inventory lacks what the recipes need"]
        if not self.row["impossible"]:
            subplans, plan = upstream("environment.planner").get_subplans(self.new_game().step()[0])
            if not plan:
                raise TimeoutError("upstream's planner found no plan within its 30 seconds")
            commands = [command for subplan in subplans for command in subplan]
        pairs = (command.split(": ", 1) for command in commands)
        return [Call("take_action", {"action": action, "argument": argument}) for action, argument in pairs]


if __name__ == "__main__":
    serve(Craft, tasks=tasks)

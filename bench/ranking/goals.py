"""Prints the goals of some tasks, as the env's adapter states them, from one process in the env's image."""

from __future__ import annotations

import importlib
import importlib.metadata
import json
import sys
from pathlib import Path


def scienceworld(ids: list[str]) -> list[str]:
    env, goals = importlib.import_module("scienceworld").ScienceWorldEnv(), []
    for task in ids:
        name, _, variation = task.partition("/")
        env.load(name, int(variation), "easy")
        goals.append(env.get_task_description())
    return goals


def plancraft(ids: list[str]) -> list[str]:
    data = importlib.metadata.distribution("plancraft").locate_file("plancraft/data")
    splits = (json.loads(Path(str(data), f"{split}.json").read_bytes()) for split in ("train", "val", "test"))
    targets = {row["id"]: row["target"] for rows in splits for row in rows}
    describe = importlib.import_module("plancraft.environment.env").target_and_inventory_to_text_obs
    return [describe(targets[task], {}).partition("\n")[0] for task in ids]


if __name__ == "__main__":
    goals_of = {"scienceworld": scienceworld, "plancraft": plancraft}[sys.argv[1]]
    print(json.dumps(goals_of(json.loads(input()))), flush=True)

"""ScienceWorld behind agentrt's bridge. A task's id is its type and variation, as in boil/0."""

from __future__ import annotations

import os
from typing import Annotated, Any

from agentrt_bridge import (
    DONE,
    GAVE_UP,
    OPTIONS,
    STEP_LIMIT,
    Brief,
    Call,
    Episode,
    Outcome,
    Result,
    Run,
    Task,
    World,
    serve,
    tool,
)

MOVES = 100
FAILED = "task_failed"
# A short-lived JVM starts sooner, and in less memory, without its optimising compiler.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MaxRAMPercentage=60 -XX:-UsePerfData"


def simulator() -> Any:
    from scienceworld import ScienceWorldEnv

    os.environ["JAVA_TOOL_OPTIONS"] = JAVA_OPTIONS
    return ScienceWorldEnv()


def tasks(suite: str) -> list[Task]:
    """Lists an official split as the simulator has it. agentrt lists them itself, and a test compares."""
    env, listed = simulator(), []
    for name in sorted(env.get_task_names()):
        env.load(name, 0)
        listed += [Task(f"{name}/{i}", {"type": name}) for i in getattr(env, f"get_variations_{suite}")()]
    return listed


class Science(World):
    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        self.name, _, number = episode.task.id.partition("/")
        self.variation = int(number)
        self.limit = episode.steps or MOVES
        self.env = simulator()
        # The simulator takes any number, and then answers every command with an error.
        if not 0 <= self.variation < self.env.get_max_variations(self.name):
            raise ValueError(f"there is no task {episode.task.id}")
        self.view = self.reset()

    def load(self, *, gold: bool) -> None:
        self.env.load(self.name, self.variation, OPTIONS["simplifications"], generateGoldPath=gold)

    def reset(self) -> str:
        self.load(gold=False)
        self.score = self.progress = self.moves = self.invalid = 0
        return self.step("look around")

    def step(self, command: str) -> str:
        """Does what ScienceWorldEnv.step does, short of listing the valid commands, which is slow."""
        text: str = self.env.server.step(command)
        self.score, self.moves = round(100 * self.env.server.getScore()), self.env.get_num_moves()
        # After an exception of its own the simulator scores -100, as if the agent had failed.
        if (engine := self.env.server.agentInterface().get()).isInErrorState():
            raise RuntimeError(f"the simulator broke down: {engine.getErrorStateMessage()}")
        if self.score >= 0:
            self.progress = self.score
        self.invalid += text.startswith("No known action")
        return text

    def info(self) -> dict[str, Any]:
        return {"raw_score": self.score, "moves": self.moves, "invalid_commands": self.invalid}

    def brief(self) -> Brief:
        goal = self.env.get_task_description()
        teleport = "teleportAction" in self.env.get_simplifications_used()
        values = {"Task": goal, "View": self.view, "Moves": self.limit, "Teleport": teleport}
        return Brief(goal=goal, values=values, info=self.info())

    @tool(once_per_turn=True)
    def act(self, command: Annotated[str, "One command, such as: look at thermometer"]) -> Result:
        """Play one command in the science simulator and see what happens."""
        if not self.episode.raw and command.strip().lower() == "done":
            return Result("The episode is over.", stop=GAVE_UP, info=self.info())
        text, stop = self.step(command), ""
        if self.score == 100:
            stop = DONE
        elif self.score < 0:
            stop = FAILED
        elif self.moves > self.limit:
            stop = STEP_LIMIT
        return Result(text, stop=stop, info=self.info())

    def grade(self, run: Run) -> Outcome:
        return Outcome(self.score == 100, self.progress / 100, self.info())

    def solution(self) -> list[Call]:
        self.load(gold=True)
        commands = self.env.get_gold_action_sequence()
        self.reset()
        return [Call("act", {"command": command}) for command in commands]


if __name__ == "__main__":
    serve(Science, tasks=tasks)

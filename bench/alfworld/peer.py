"""Times PyPI's alfworld on the games and commands given on stdin, and prints what it saw."""

import json
import resource
import sys
import time

import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
from textworld.envs import PddlEnv


def main() -> None:
    opens: list[float] = []
    steps: list[float] = []
    seen: list[str] = []
    env = AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True, admissible_commands=True)))
    for game in json.load(sys.stdin):
        start = time.perf_counter()
        env.load(game["File"])
        state = env.reset()
        opens.append(time.perf_counter() - start)
        seen.append("|".join([state.feedback, *state.admissible_commands]))
        for command in game["Commands"]:
            start = time.perf_counter()
            state, _, _ = env.step(command)
            steps.append(time.perf_counter() - start)
            seen.append("|".join([state.feedback, *state.admissible_commands]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    json.dump({"Opens": opens, "Steps": steps, "Seen": seen, "Bytes": peak}, sys.stdout)


if __name__ == "__main__":
    main()

"""Times `echo hi` in the Docker environments of mini-swe-agent and Inspect.

Usage: peers.py IMAGE ROUNDS. The last line printed is JSON: each one's median in seconds,
or why it would not run.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.util import sandbox
from minisweagent.environments.docker import DockerEnvironment


def mini_swe_agent(image: str, rounds: int) -> float:
    # Its default is a login shell, which would be slower.
    env = DockerEnvironment(image=image, run_args=["--rm", "--network=none"], interpreter=["bash", "-c"])
    times = []
    try:
        for _ in range(rounds):
            begun = time.perf_counter()
            result = env.execute({"command": "echo hi"})
            times.append(time.perf_counter() - begun)
            assert result["output"] == "hi\n", result
    finally:
        env.cleanup()
    return statistics.median(times)


def inspect(image: str, rounds: int) -> float | str:
    times = []

    def echo() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            for _ in range(rounds):
                begun = time.perf_counter()
                result = await sandbox().exec(["bash", "-c", "echo hi"])
                times.append(time.perf_counter() - begun)
                assert result.stdout == "hi\n", result
            return state

        return solve

    service = {
        "image": image,
        "x-local": True,
        "command": "sleep 600",
        "network_mode": "none",
        "stop_grace_period": "1s",
    }
    with tempfile.TemporaryDirectory() as folder:
        compose = Path(folder, "compose.yaml")
        compose.write_text(json.dumps({"services": {"default": service}}))
        solver = inspect_ai.solver.solver(echo)()
        task = inspect_ai.Task(dataset=[Sample(input="")], solver=solver, sandbox=("docker", str(compose)))
        (log,) = inspect_ai.eval(task, model="none", display="none", log_dir=folder)
    if log.error:
        return str(log.error.message).splitlines()[0]
    return statistics.median(times)


if __name__ == "__main__":
    name, count = sys.argv[1], int(sys.argv[2])
    print(json.dumps({"mini-swe-agent": mini_swe_agent(name, count), "Inspect": inspect(name, count)}))

"""Times the agent loops of mini-swe-agent and Inspect, each with its own instant test model.

Usage: peers.py mini-swe-agent|inspect IMAGE EPISODES CONCURRENCY COMMANDS. It prints the seconds taken.
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any


def mini_swe_agent(folder: str, image: str, episodes: int, concurrency: int, commands: int) -> float:
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.environments.docker import DockerEnvironment
    from minisweagent.models.test_models import DeterministicModel, make_output

    def episode(number: int) -> None:
        script = ["echo hi"] * commands + ["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"]
        model = DeterministicModel(outputs=[make_output("", [{"command": line}], cost=0) for line in script])
        env = DockerEnvironment(image=image, run_args=["--rm", "--network=none"], interpreter=["bash", "-c"])
        try:
            path = Path(folder, f"{number}.json")
            agent = DefaultAgent(model, env, system_template="Work.", instance_template="{{task}}", output_path=path)
            result = agent.run("Say hi.")
            assert result["exit_status"] == "Submitted" and agent.n_calls == commands + 1, result
        finally:
            subprocess.run(["docker", "kill", env.container_id], check=True, capture_output=True)

    begun = time.perf_counter()
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(episode, range(episodes)))
    return time.perf_counter() - begun


def inspect(folder: str, image: str, episodes: int, concurrency: int, commands: int) -> float:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import bash

    def reply(messages: list[Any], *_: Any) -> Any:
        results = [m for m in messages if m.role == "tool"]
        assert all(m.text == "hi\n" for m in results), results[-1]
        if len(results) < commands:
            output = ModelOutput.for_tool_call("mockllm/model", "bash", {"command": "echo hi"})
        else:
            output = ModelOutput.from_content("mockllm/model", "Done.")
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    service = {"image": image, "x-local": True, "command": "sleep 600", "network_mode": "none", "init": True}
    compose = Path(folder, "compose.yaml")
    compose.write_text(json.dumps({"services": {"default": service}}))
    task = inspect_ai.Task(
        dataset=[Sample(input="Say hi.") for _ in range(episodes)],
        solver=[use_tools(bash()), generate()],
        sandbox=("docker", str(compose)),
    )
    limits = dict.fromkeys(["max_samples", "max_sandboxes", "max_subprocesses", "max_connections"], concurrency)
    model = get_model("mockllm/model", custom_outputs=reply)
    begun = time.perf_counter()
    (log,) = inspect_ai.eval(task, model=model, display="none", log_dir=folder, **limits)
    assert log.status == "success", log.error and log.error.message
    return time.perf_counter() - begun


if __name__ == "__main__":
    peer = {"mini-swe-agent": mini_swe_agent, "inspect": inspect}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as scratch:
        print(peer(scratch, sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5])))

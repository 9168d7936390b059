"""Prints how Harbor itself reads each task folder named, or null for one that it refuses."""

import json
import sys
from pathlib import Path

from harbor.environments.definition import should_upload_environment_dir
from harbor.models.task.task import Task
from harbor.utils.env import resolve_env_vars


def assignments(env: dict[str, str]) -> list[str] | None:
    return [f"{k}={v}" for k, v in sorted(resolve_env_vars(env).items())] or None


def read(folder: Path) -> dict[str, object] | None:
    if not Task.is_valid_dir(folder):
        return None
    task = Task(folder)
    agent, verifier = task.config.agent, task.config.verifier
    environment = task.config.environment
    return {
        "Instruction": task.instruction,
        "Image": environment.docker_image,
        "Workdir": environment.workdir,
        "MemoryMB": environment.memory_mb,
        "Network": (agent.network_mode or environment.network_mode).value,
        "LooseFiles": should_upload_environment_dir(task.paths.environment_dir, docker_image=environment.docker_image),
        "Users": ["" if u is None else str(u) for u in (agent.user, verifier.user)],
        "Timeouts": [
            agent.timeout_sec or 0,
            verifier.timeout_sec,
            environment.build_timeout_sec,
        ],
        "Envs": [assignments(part.env) for part in (environment, verifier, task.config.solution)],
    }


print(json.dumps([read(Path(folder)) for folder in sys.argv[1:]]))

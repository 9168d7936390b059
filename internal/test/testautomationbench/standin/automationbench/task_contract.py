import hashlib
import json
from typing import Any


def task_contract_sha256(*, example_id: int, prompt: Any, info: Any) -> str:
    return hashlib.sha256(json.dumps([example_id, prompt, info]).encode()).hexdigest()

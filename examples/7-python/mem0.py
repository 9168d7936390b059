"""mem0 as a method: `pip install mem0ai`, then --method python:mem0.py --embed-model MODEL."""

import importlib
import json
import os
from pathlib import Path
from typing import Any, ClassVar

from agentrt_method import Episode, Method, Task

SCOPE = {"user_id": "agent"}


class Mem0(Method):
    advise_settings: ClassVar[dict[str, Any]] = {"top_k": 5}
    needs_embeddings = True

    def start(self) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(self.folder))
        self.memory: Any = None

    def open(self, dimensions: int) -> Any:
        # mem0's OpenAI clients find agentrt's address and key in the environment.
        store = {"path": str(self.folder / "qdrant"), "embedding_model_dims": dimensions}
        config = {"vector_store": {"provider": "qdrant", "config": store}, "history_db_path": ":memory:"}
        return importlib.import_module("mem0").Memory.from_config(config)

    def learn(self, episode: Episode) -> None:
        self.memory = self.memory or self.open(len(self.embed(["How many dimensions?"])[0]))
        outcome = {True: "The attempt succeeded.", False: "The attempt failed.", None: ""}[episode.success]
        attempt = {"role": "assistant", "content": f"{episode.text}\n{outcome}"}
        self.memory.add([{"role": "user", "content": episode.goal}, attempt], **SCOPE)

    def advise(self, task: Task) -> str:
        if self.memory is None:
            return ""
        found = self.memory.search(task.goal, filters=SCOPE, top_k=self.settings["top_k"])["results"]
        return "\n".join(["# Memories of earlier tasks", *(f"- {m['memory']}" for m in found)]) if found else ""

    def points(self) -> list[Any]:
        if self.memory is None:
            return []
        store = self.memory.vector_store
        return list(store.client.scroll(store.collection_name, limit=10**9, with_vectors=True)[0])

    def lessons(self) -> list[str]:
        return [point.payload["data"] for point in self.points()]

    def save(self, folder: Path) -> None:
        rows = [(p.vector[""] if isinstance(p.vector, dict) else p.vector, p.payload, p.id) for p in self.points()]
        (folder / "memories.json").write_text(json.dumps(rows))

    def load(self, folder: Path) -> None:
        if rows := json.loads((folder / "memories.json").read_text()):
            self.memory = self.open(len(rows[0][0]))
            self.memory.vector_store.insert(*map(list, zip(*rows, strict=True)))

"""Times mem0's search and add, on its embedded Qdrant, with the texts that arrive as JSON."""

from __future__ import annotations

import importlib
import json
import math
import os
import sys
import time
import uuid
import zlib

DIMENSIONS = 256


class Embedder:
    """The same bag of words as agenttest.Embedder."""

    def embed(self, text: str, _action: str = "") -> list[float]:
        vector = [0.0] * DIMENSIONS
        for word in text.split():
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
        length = max(math.hypot(*vector), 1)
        return [x / length for x in vector]

    def embed_batch(self, texts: list[str], _action: str = "") -> list[list[float]]:
        return [self.embed(text) for text in texts]


class Model:
    lesson = ""

    def generate_response(self, **_request: object) -> str:
        return json.dumps({"memory": [{"text": self.lesson}]})


def since(start: tuple[float, float] = (0, 0)) -> tuple[float, float]:
    return time.perf_counter() - start[0], time.process_time() - start[1]


def main() -> None:
    job, folder = json.load(sys.stdin), os.environ["MEM0_DIR"]
    # These two providers are replaced before they are used, so they connect to nothing.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"path": f"{folder}/qdrant", "embedding_model_dims": DIMENSIONS, "on_disk": True}
    memory = importlib.import_module("mem0").Memory.from_config(
        {"llm": unused, "embedder": unused, "vector_store": {"provider": "qdrant", "config": store}}
    )
    embedder, model = Embedder(), Model()
    memory.embedding_model, memory.llm = embedder, model

    # Filling is not timed. Qdrant commits each point, so it is spared the disk until it is full.
    disk = memory.vector_store.client._client.collections[memory.collection_name].storage.storage
    disk.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
    for at in range(0, len(job["Texts"]), 10_000):
        texts = job["Texts"][at : at + 10_000]
        payloads = [{"data": text, "user_id": "team"} for text in texts]
        memory.vector_store.insert(embedder.embed_batch(texts), payloads, [str(uuid.uuid4()) for _ in texts])
    disk.executescript("PRAGMA synchronous = FULL; PRAGMA journal_mode = DELETE")

    memory.search(job["Texts"][0], filters={"user_id": "team"})  # what it loads on first use is not timed
    search, add = [], []
    for goal, model.lesson in zip(job["Goals"], job["Lessons"], strict=True):
        start = since()
        found = memory.search(goal, filters={"user_id": "team"})
        search.append(since(start))
        start = since()
        messages = [{"role": "user", "content": goal}, {"role": "assistant", "content": model.lesson}]
        added = memory.add(messages, user_id="team", infer=True)
        add.append(since(start))
        if not found["results"] or len(added["results"]) != 1:
            sys.exit(f"mem0 found {found} and added {added}")
    json.dump({"Search": search, "Add": add}, sys.stdout)


if __name__ == "__main__":
    main()

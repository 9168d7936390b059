"""Times rank_bm25 on the texts and queries that arrive as JSON, as DAEDALUS calls it."""

from __future__ import annotations

import importlib
import json
import re
import sys
import time


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def main() -> None:
    job = json.load(sys.stdin)
    okapi, numpy = importlib.import_module("rank_bm25").BM25Okapi, importlib.import_module("numpy")
    start = time.process_time()
    index = okapi([words(text) for text in job["Texts"]])
    built = time.process_time()
    best = [int(numpy.argsort(-index.get_scores(words(query)), kind="stable")[0]) for query in job["Queries"]]
    json.dump({"Index": built - start, "Query": (time.process_time() - built) / len(best), "Best": best}, sys.stdout)


if __name__ == "__main__":
    main()

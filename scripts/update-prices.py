#!/usr/bin/env python3
"""Regenerates internal/prices from the price tables in the newest LiteLLM and genai-prices packages.

LiteLLM's is the source, because it has retirement dates. genai-prices adds Claude models that are newer
than any of their family there. The packages are downloaded with pip and read as archives, so none of their
code runs. A model that the sources have dropped keeps its last row.
"""

import ast
import datetime
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

Row = dict[str, Any]

FOLDER = Path(__file__).resolve().parent.parent / "internal" / "prices"
PROVIDERS = ("anthropic", "azure", "deepseek", "gemini", "openai", "openrouter")
RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cached": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
}
# These cost more than their text tokens, or cannot hold a conversation.
LEFT_OUT = re.compile(r"^ft:|audio|realtime|tts|search|lyria|omni|genie|computer-use")


def full_name(provider: str, key: str) -> str:
    return f"{provider}/{key.removeprefix(provider + '/')}"


def rates(entry: Row, suffix: str = "") -> Row:
    """Returns the rates per million tokens. A tier that lacks one has the ordinary rate."""
    found = {ours: entry.get(theirs + suffix) or entry.get(theirs) or 0 for ours, theirs in RATES.items()}
    return {name: float(f"{rate * 1e6:.8g}") for name, rate in found.items() if rate or name == "output"}


def convert(key: str, entry: Row) -> Row | None:
    provider = entry.get("litellm_provider")
    if provider not in PROVIDERS or entry.get("mode") not in ("chat", "responses", "embedding"):
        return None
    name = full_name(provider, key)
    model = name.partition("/")[2]
    # A price of zero is a free tier or a gap in the source, and an unknown cost is better than a wrong one.
    priced = entry.get(RATES["input"]) and (entry.get(RATES["output"]) or entry["mode"] == "embedding")
    if not priced or LEFT_OUT.search(model) or ("/" in model and provider != "openrouter"):
        return None
    row: Row = {"name": name, **rates(entry)}
    tiers = [m for field in entry if (m := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", field))]
    if len(tiers) > 1:
        sys.exit(f"{name} has several tiers for long requests, and the table can hold one")
    if tiers:
        row |= {"long_from": int(tiers[0][2]) * 1000, "long": rates(entry, tiers[0][1])}
    if entry.get("max_input_tokens"):
        row["context"] = int(entry["max_input_tokens"])
    if entry.get("deprecation_date"):
        row["retires"] = datetime.date.fromisoformat(entry["deprecation_date"]).isoformat()
    if entry.get("successor_model"):
        row["successor"] = full_name(provider, entry["successor_model"])
    if provider == "anthropic" and not entry.get("supports_adaptive_thinking"):
        row["thinking_budget"] = True
    return row


def claude_version(name: str) -> tuple[str, tuple[int, int]]:
    """Returns a Claude model's family and version, or no family."""
    match = re.fullmatch(r"anthropic/claude-([a-z]+)-(\d+)(?:-(\d\d?))?", name)
    return (match[1], (int(match[2]), int(match[3] or 0))) if match else ("", (0, 0))


def arguments(call: ast.AST) -> dict[str | None, Any]:
    return {keyword.arg: keyword.value for keyword in call.keywords} if isinstance(call, ast.Call) else {}


def newer_claudes(wheel: Path, known: list[str]) -> list[Row]:
    with zipfile.ZipFile(wheel) as archive:
        calls = map(arguments, ast.walk(ast.parse(archive.read("genai_prices/data.py"))))
    models = next(call["models"].elts for call in calls if "models" in call and call["id"].value == "anthropic")
    rows = []
    for model in map(arguments, models):
        name = f"anthropic/{model['id'].value}"
        family, version = claude_version(name)
        if not family or any(other == family and later >= version for other, later in map(claude_version, known)):
            continue
        given = arguments(model["prices"])
        fields = {"input": "input", "output": "output", "cached": "cache_read", "cache_write": "cache_write"}
        try:
            flat = {ours: float(given[f"{theirs}_mtok"].args[0].value) for ours, theirs in fields.items()}
            rows.append({"name": name, **flat, "context": model["context_window"].value})
        except (KeyError, IndexError):
            print(f"{name} is left out, because it has no flat price and context window", file=sys.stderr)
    return rows


def update(wheel: Path, supplement: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        source = json.loads(archive.read("litellm/model_prices_and_context_window_backup.json"))
    # Where a model is listed with and without its provider's name, the longer key comes last and wins.
    rows = {row["name"]: row for key in sorted(source, key=len) if (row := convert(key, source[key]))}
    if missing := set(PROVIDERS) - {name.partition("/")[0] for name in rows}:
        sys.exit(f"the source has no models of {', '.join(sorted(missing))}; its form may have changed")
    rows |= {row["name"]: row for row in newer_claudes(supplement, list(rows))}

    table, stamp = FOLDER / "prices.jsonl", FOLDER / "source.go"
    last_date = re.findall(r"\d{4}-\d\d-\d\d", stamp.read_text())[0]
    for line in table.read_text().splitlines():
        old = json.loads(line)
        rows.setdefault(old["name"], {**old, "last_listed": old.get("last_listed", last_date)})
    table.write_text("".join(json.dumps(rows[name], separators=(",", ":")) + "\n" for name in sorted(rows)))
    origin = f"LiteLLM {wheel.name.split('-')[1]} and genai-prices {supplement.name.split('-')[1]}"
    stamp.write_text(
        "// Code generated by scripts/update-prices.py. DO NOT EDIT.\n\npackage prices\n\n"
        "// The day on which the table was made, and what it was made from.\nconst (\n"
        f'\tDate   = "{datetime.datetime.now(datetime.timezone.utc).date()}"\n\tSource = "{origin}"\n)\n'
    )
    print(f"{len(rows)} models from {origin}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = ["pip", "download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
        subprocess.run([sys.executable, "-m", *download, "litellm", "genai-prices"], check=True)
        update(next(Path(folder).glob("litellm-*.whl")), next(Path(folder).glob("genai_prices-*.whl")))


if __name__ == "__main__":
    main()

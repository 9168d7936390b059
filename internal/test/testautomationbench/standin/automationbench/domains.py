import json
from pathlib import Path
from typing import Any


def get_domain_dataset(domain: str) -> Any:
    split = json.loads(Path(__file__).with_name("split.json").read_text())
    names = split["train"] + split["test"] if domain == "operations" else [f"{domain}.only"]
    rows = [_row(name) for name in sorted(names)]
    if domain != "hr":
        return rows
    # Upstream always returns a Dataset. Importing it takes seconds, so one domain stands for all.
    from datasets import Dataset

    return Dataset.from_list(rows)


def _row(name: str) -> dict[str, Any]:
    info = {
        "task_name": name,
        "zapier_tools": ["sheets_add_row"],
        "initial_state": {"chat": {"messages": [{"id": None, "text": "Welcome"}, None]}, "mail": None},
        "assertions": [
            {"type": "chat_has", "text": "Welcome"},
            {"type": "chat_has", "text": name},
            {"type": "mail_pro_has", "text": name},
        ],
    }
    prompt = [
        {"role": "system", "content": "You are the stand-in's office assistant."},
        {"role": "user", "content": f'Post "{name}" in the apps chat and mail_pro.'},
    ]
    return {"example_id": 1, "prompt": prompt, "answer": "", "info": json.dumps(info)}

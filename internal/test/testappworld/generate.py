"""Builds an AppWorld root of our own tasks, and writes it to standard output as a zip archive.

It runs in AppWorld's image, with the JSON list of tasks as its argument. Beside the data folder is
data.bundle, the same files as AppWorld itself packs and encrypts them.
"""

import json
import os
import sys
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path("/tmp/root")
DATA = ROOT / "data"
PERSON = {"first_name": "Test", "last_name": "User", "email": "test.user@example.com", "phone_number": "5550100000"}
NOTES = ["Bike repairs", "Packing list", "Soup recipe", "Reading list", "Tax papers", "Plant care", "Gift ideas"]

EVALUATION = """
def evaluate(test, public_data, private_data, main_user, models, ground_truth_answer):
    with test("assert answers match."):
        test.answer(json.loads(models.end.supervisor.Task.first().answer), ground_truth_answer)
    with test("assert the right notes are pinned."):
        pinned = [note.title for note in models.end.simple_note.Note.all() if note.pinned]
        test.case(pinned, "==", private_data["pinned"])
    with test("assert nothing else changed."):
        if private_data["broken"]:
            import a_package_that_is_not_installed
        test.case(models.changed_model_names() - {"simple_note.Note"}, "==", set())
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def build_base() -> None:
    from appworld.api_docs import prepare_api_docs
    from appworld.apps import get_all_apps
    from appworld.collections.models import ModelCollection

    (DATA / "base_dbs").mkdir(parents=True)
    models = ModelCollection.load(str(DATA / "base_dbs"), load_apps=get_all_apps(), create_db=True)
    models.admin.MainUser.create_save(**PERSON, birthday="1990-01-01")
    supervisor = models.supervisor.Supervisor.create_save(**PERSON, birthday="1990-01-01")
    for app in ("simple_note", "gmail"):
        models.supervisor.AccountPassword.create_save(supervisor_id=supervisor.id, account_name=app, password="test-pw")
    account = {key: PERSON[key] for key in ("first_name", "last_name", "email")}
    user = models.simple_note.User.create_save(**account, password="test-pw", verified=True)
    for title in NOTES:
        models.simple_note.Note.create_save(user_id=user.id, title=title, content=f"About: {title}", pinned=False)
    for app in get_all_apps(skip_admin=True):
        docs = prepare_api_docs(app)
        standard = {doc["api_name"]: doc | {"canary_string": ""} for doc in docs}
        write(DATA / "api_docs/standard" / f"{app}.json", json.dumps(standard))
        for doc in docs:
            models.api_docs.ApiDoc.create_save(app_name_=doc.pop("app_name"), **doc)


def build_task(task: dict[str, Any]) -> None:
    from appworld.apps import get_all_apps
    from appworld.collections.models import ModelCollection

    folder = DATA / "tasks" / task["ID"]
    models = ModelCollection.load(f":memory:task_input-{task['ID']}", str(DATA / "base_dbs"), get_all_apps())
    models.supervisor.Task.create_save(supervisor_id=1, instruction=task["Instruction"])
    models.save(str(folder / "dbs"), format="changes")
    specs = {"instruction": task["Instruction"], "supervisor": PERSON}
    write(folder / "specs.json", json.dumps(specs | {"datetime": "2023-05-18T12:00:00", "db_version": "0.1.0"}))
    requirements = [line.split('"')[1] for line in EVALUATION.splitlines() if "with test(" in line]
    truth = {
        "metadata": {"mode": "minimal", "difficulty": 1, "num_apps": 1, "num_apis": 3, "num_solution_code_lines": 5},
        "public_data": {},
        "private_data": {"pinned": [task["Pin"]] if task["Pin"] else [], "broken": task["Broken"]},
        "answer": None if task["Pin"] else len(NOTES),
        "test_data": [{"requirement": text, "label": "no_op_fail"} for text in requirements],
    }
    for name, value in truth.items():
        write(folder / "ground_truth" / f"{name}.json", json.dumps(value))
    write(folder / "ground_truth/evaluation.py", "import json\n" + EVALUATION)
    if task["Suite"] == "train":  # as upstream, test tasks come without a solution
        body = "".join(f"    {line}\n" for line in task["Code"].splitlines())
        write(folder / "ground_truth/compiled_solution.py", f"def solution(apis, requester):\n{body}")


def main() -> None:
    os.environ["APPWORLD_ROOT"] = str(ROOT)
    out, sys.stdout = sys.stdout.buffer, sys.stderr
    from appworld.common.constants import PASSWORD, SALT
    from appworld.common.utils import pack_bundle

    tasks = json.loads(sys.argv[1])
    build_base()
    for task in tasks:
        build_task(task)
    for suite in {task["Suite"] for task in tasks}:
        write(DATA / "datasets" / f"{suite}.txt", "".join(f"{t['ID']}\n" for t in tasks if t["Suite"] == suite))
    pack_bundle(str(ROOT / "data.bundle"), str(ROOT), ["data"], PASSWORD, SALT)
    with zipfile.ZipFile("/tmp/all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(ROOT.rglob("*")):
            archive.write(path, path.relative_to(ROOT))
    out.write(Path("/tmp/all.zip").read_bytes())


main()

"""AppWorld's engine and evaluator, each in a sandbox of its own.

The host mounts base_dbs, api_docs and the task's dbs under /data, and ground_truth there for the
grader alone. The task's data holds its specs.json.
"""

import gc
import json
import os
import re
import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from agentrt_bridge import (
    DONE,
    GAVE_UP,
    OPTIONS,
    Brief,
    Call,
    Episode,
    Grader,
    Outcome,
    Result,
    Run,
    Task,
    World,
    serve,
    tool,
)

# AppWorld takes any path that contains "memory" for an in-memory database, so no name that a user
# chose reaches it.
ROOT = Path("/tmp/appworld")
TASK, EXPERIMENT = "task_1", "run"
TASK_DIR = ROOT / "data/tasks" / TASK
STATE_DIR = ROOT / "experiments/outputs" / EXPERIMENT / "tasks" / TASK / "dbs"
os.environ["APPWORLD_ROOT"] = str(ROOT)

HIDDEN_FROM_EXPLORERS = ("amazon", "gmail")
MAX_OUTPUT = 1 << 20  # characters
MAX_RECORDS = 20  # of one kind of change to one table


def exploring(task: Task) -> bool:
    return bool(task.context) and not task.instruction


@contextmanager
def loading() -> Iterator[None]:
    """Spares AppWorld two costs of making thousands of classes, neither of which changes what it does."""
    gc.disable()  # nearly all that is made now is kept, so collecting would only walk it again and again
    from pydantic import BaseModel

    # As an abstract base class, BaseModel asks every one of its subclasses before it answers "no". None has
    # virtual subclasses, so the plain check gives the same answer.
    type(BaseModel).__subclasscheck__ = type.__subclasscheck__  # type: ignore[assignment,method-assign]
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def lay_out(task: Task) -> None:
    """Builds a data folder that holds this task alone."""
    shutil.copytree("/data/dbs", TASK_DIR / "dbs", copy_function=shutil.copyfile)
    (TASK_DIR / "dbs").chmod(0o700)
    for name in ("base_dbs", "api_docs"):
        (ROOT / "data" / name).symlink_to(f"/data/{name}")
    (TASK_DIR / "ground_truth").symlink_to("/data/ground_truth")
    (TASK_DIR / "specs.json").write_text(json.dumps(task.data["specs"]))

    def change(app: str, statement: str, value: str) -> None:
        log = TASK_DIR / "dbs" / f"{app}.jsonl"
        lines = log.read_text().split("\n") if log.exists() else []
        log.write_text("".join(f"{line}\n" for line in [*lines, json.dumps([statement, [value], False])] if line))

    if task.context:  # the supervisor app would otherwise show the training task's instruction
        change("supervisor", "UPDATE tasks SET instruction = ?", task.instruction or "There is no task.")
    if exploring(task):
        for app in HIDDEN_FROM_EXPLORERS:
            change("api_docs", "DELETE FROM api_docs WHERE app_name_ = ?", app)
            change("supervisor", "DELETE FROM account_passwords WHERE account_name = ?", app)


class Apps(World):
    @loading()
    def __init__(self, episode: Episode) -> None:
        from appworld import AppWorld

        super().__init__(episode)
        lay_out(episode.task)
        self.engine = AppWorld(TASK, EXPERIMENT, load_ground_truth=False, timeout_seconds=OPTIONS["timeout_seconds"])
        self.engine.save_logs = self.engine.environment_io.clear  # the transcript is the log
        self.apps = dict(self.engine.task.app_descriptions)
        if exploring(episode.task):
            for app in HIDDEN_FROM_EXPLORERS:
                del self.apps[app], self.engine.apis[app]

    def brief(self) -> Brief:
        task, data = self.episode.task, self.episode.task.data
        values = {
            "instruction": data["specs"]["instruction"],
            "supervisor": dict(self.engine.task.supervisor),
            "apps": self.apps,
            "exploring": exploring(task),
            "style": OPTIONS["prompt"],
        }
        return Brief(goal=values["instruction"], has_solution=data["has_solution"], values=values)

    @tool(once_per_turn=True, runs_code=True)
    def exec(self, code: Annotated[str, "The Python code to run."]) -> Result:
        """Run Python code in a session that holds `apis` and keeps its variables. Returns what the code printed."""
        if "\0" in code:  # AppWorld's syntax check would raise, with no word of the cause
            return Result("Execution failed. Traceback:\nThe code contains a null character.", is_error=True)
        text = self.execute(code)
        if len(text) > MAX_OUTPUT:
            half = MAX_OUTPUT // 2
            text = f"{text[:half]}\n[… {len(text) - MAX_OUTPUT} characters left out …]\n{text[-half:]}"
        status = self.engine.requester.request("supervisor", "show_active_task", track=False)["status"]
        stop = "" if exploring(self.episode.task) else {"success": DONE, "fail": GAVE_UP}.get(status, "")
        return Result(text, text.startswith("Execution failed."), stop, {"status": status})

    def execute(self, code: str) -> str:
        """Runs code, and reports as a failed step what AppWorld lets escape.

        Its syntax check raises on valid code, such as `from math import *`, and on code that is nested too
        deeply. It also passes on whatever the code raises that is not an Exception.
        """
        try:
            return str(self.engine.execute(code))
        except ImportError:
            raise  # the installation's fault, since AppWorld reports the code's own
        except BaseException as error:
            # These are the steps that AppWorld did not reach. If saving is what failed, it raises again.
            self.engine.safety_guard.disable()
            self.engine._save_state(self.engine.output_db_home_path_on_disk)
            self.engine.requester.reset_request_count()
            cause = "".join(traceback.format_exception_only(error))
            return f"Execution failed. Traceback:\nThe code could not be checked or run: {cause}"

    def state(self) -> dict[str, str]:
        return {file.name: file.read_text() for file in STATE_DIR.iterdir()}


class Evaluator(Grader):
    def __init__(self, episode: Episode) -> None:
        super().__init__(episode)
        lay_out(episode.task)
        STATE_DIR.mkdir(parents=True)
        for name, text in episode.state.items():
            # The agent's code could have written the state, and must not choose where it lands.
            if not re.fullmatch(r"[a-z_]+\.jsonl|model_hashes\.json", name):
                raise ValueError(f"the world's state holds a file named {name!r}")
            (STATE_DIR / name).write_text(text)

    @loading()
    def grade(self, run: Run) -> Outcome:
        from appworld import evaluator

        # The evaluator counts any exception in a test as the agent's failure. These are never that.
        record = evaluator.TestTracker.__exit__

        def record_or_raise(tracker: Any, kind: Any, error: Any, trace: Any) -> Any:
            return not isinstance(error, ImportError | MemoryError) and record(tracker, kind, error, trace)

        evaluator.TestTracker.__exit__ = record_or_raise
        tests = evaluator.evaluate_task(TASK, EXPERIMENT, suppress_errors=True, save_report=False)
        failed = [failure["requirement"] for failure in tests.failures]
        needs_no_answer = json.loads((TASK_DIR / "ground_truth/answer.json").read_text()) is None
        stray_answer = needs_no_answer and len(failed) == 1 and failed[0].startswith("assert answers match")
        success = {
            "official": tests.success,
            "lenient": tests.success or (stray_answer and tests.pass_count == tests.num_tests - 1),
        }
        info = success | {"tests": tests.num_tests, "passed": tests.pass_count, "failed": failed}
        return Outcome(success[OPTIONS["score"]], info=info)

    def solution(self) -> list[Call]:
        code = (TASK_DIR / "ground_truth/compiled_solution.py").read_text()
        # As in AppWorld's own verification, solutions read a refusal from the response.
        return [Call("exec", {"code": f"{code}\nrequester.raise_on_failure = False\nsolution(apis, requester)"})]

    @loading()
    def changes(self) -> str:
        from appworld.apps.api_lib import set_local_date_and_time
        from appworld.collections.models import ModelCollection, ModelCollectionPair
        from appworld.task import Task as AppWorldTask

        task = AppWorldTask.load(TASK, load_ground_truth=False)
        set_local_date_and_time(task.datetime)
        start = task.model_collection
        end = ModelCollection.load(f":memory:task_output-{TASK}", str(STATE_DIR), task.allowed_apps)
        models = ModelCollectionPair(start.from_db_home_path, start, end.to_db_home_path, end)
        lines = []
        for table in sorted(models.changed_model_names()):
            for verb, records in zip(("added", "updated", "removed"), models.changed_records(table), strict=True):
                for record in sorted(records, key=lambda record: record.id)[:MAX_RECORDS]:
                    fields = sorted(models.changed_field_names(table, record.id)) if verb == "updated" else []
                    row = {name: getattr(record, name) for name in record.__fields__ if name != "record_hash"}
                    what = f"{verb} {', '.join(fields)} in" if fields else verb
                    lines.append(f"{what} {table}: {json.dumps(row, default=str, ensure_ascii=False)[:1000]}")
                if len(records) > MAX_RECORDS:
                    lines.append(f"{verb} {len(records) - MAX_RECORDS} more {table}")
        reported = models.end.supervisor.Task.first()
        if reported.status:
            lines.append(f"The agent reported the status {reported.status} and the answer {reported.answer[:1000]}")
        return "\n".join(lines) or "Nothing has changed."


serve(Apps, grader=Evaluator)

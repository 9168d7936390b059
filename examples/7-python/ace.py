"""The ace-framework package as a method: install it on Python 3.12, then --method python:ace.py."""

import importlib
import os
from pathlib import Path

from agentrt_method import Episode, Method, Task

# Its OpenAI client finds agentrt's address and key in the environment.
MODEL = "openai-chat:aux"


class Ace(Method):
    def start(self) -> None:
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # or importing it fetches a price list
        self.ace = importlib.import_module("ace")
        self.skillbook = self.ace.Skillbook()

    def learn(self, episode: Episode) -> None:
        model = importlib.import_module("pydantic_ai.models").infer_model(MODEL)
        output = importlib.import_module("ace.core.outputs").AgentOutput
        reflection = self.ace.Reflector(MODEL).reflect(
            question=f"{episode.briefing}\n\n{episode.goal}",
            agent_output=output(reasoning=episode.text, final_answer="See the last turn."),
            skillbook=self.skillbook,
            feedback={True: "The attempt succeeded.", False: "The attempt failed.", None: None}[episode.success],
        )
        self.ace.SkillManager(model, model_settings={}).update_skills(
            reflections=(reflection,),
            skillbook=self.skillbook,
            question_context=episode.goal,
            progress="one more task is done",
        )

    def advise(self, task: Task) -> str:
        return str(self.ace.wrap_skillbook_context(self.skillbook))

    def lessons(self) -> list[str]:
        return [f"{skill.issue}: {skill.insight}" for skill in self.skillbook.skills()]

    def save(self, folder: Path) -> None:
        (folder / "skillbook.json").write_text(self.skillbook.dumps())

    def load(self, folder: Path) -> None:
        self.skillbook = self.ace.Skillbook.loads((folder / "skillbook.json").read_text())

from agentrt_bridge import DONE, Brief, Call, Outcome, Result, Run, Task, World, serve, tool


def tasks(suite: str) -> list[Task]:
    numbers = {"train": [7, 42], "test": [13, 64, 99]}[suite]
    return [Task(f"{suite}-{i}", data=number) for i, number in enumerate(numbers)]


class Guess(World):
    found = False

    def brief(self) -> Brief:
        return Brief(instructions="Find a secret number with the tool guess.", opening="It is from 1 to 100.")

    @tool(once_per_turn=True)
    def guess(self, number: int) -> Result | str:
        """Guess the number."""
        secret = self.episode.task.data
        self.found = number == secret
        if self.found:
            return Result("Right.", stop=DONE)
        return "Too low." if number < secret else "Too high."

    def grade(self, run: Run) -> Outcome:
        return Outcome(success=self.found)

    def solution(self) -> list[Call]:
        return [Call("guess", {"number": self.episode.task.data})]


serve(Guess, tasks=tasks)

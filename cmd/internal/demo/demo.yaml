env: ops
model: recorded
limit: 4
train_limit: 4
arms:
  - method: no-memory
  - method: insights-only
  - method: wikitrace
  - method: daedalus
    # The paper's ablation C draws a lesson from every attempt. The whole method learns only from
    # failures, and the recorded model failed no practice task.
    build: {ablation: C, practice_tasks: 2, explorer_turns: 25}

# The plan of the ScienceWorld experiment, committed before it was played. docs/experiments.md has the result.
#
# Question: does WikiTrace's memory save effort on a public game that the model already passes?
# Main measure: steps for each task, wikitrace against no-memory, paired over all 30 tasks, with its 95% interval.
# A saving is claimed only if that interval is below zero and so is the one over the tasks that both arms pass.
# Also reported: success, turns, the agent's tokens and descents.
# It is played once, and whatever comes out is published. Development used the dev suite only.
env: scienceworld
suite: wikitrace-test
limit: 30
train_suite: wikitrace-train
train_limit: 20
seed: 0
model: recorded
arms:
  - method: no-memory
  - method: wikitrace

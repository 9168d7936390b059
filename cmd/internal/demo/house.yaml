# The plan of the house-rules experiment, committed before it was played. docs/experiments.md has the result.
#
# Question: does a memory help where the rules cannot be known or looked up?
# Main measure: success, wikitrace against no-memory, paired over all 24 tasks, with its 95% interval.
# A gain is claimed only if that interval is above zero.
# Also reported: the same for the other arms, regressions, descents, effort, and the lessons that DAEDALUS banks.
# It is played once, and whatever comes out is published. Development used the seeds up to 25.
env: ops
option: {house: 1229}
model: recorded
arms:
  - method: no-memory
  - method: insights-only
  - method: wikitrace
  - method: daedalus
    # The whole method, on fewer practice tasks than the paper's 90.
    build: {practice_tasks: 6, wave: 3, refinements: 1}

# WikiTrace with a second model. It needs OPENROUTER_API_KEY, and an --out apart from wikitrace-paper's.
description: WikiTrace with GLM-5.3 flash on PlanCraft and ScienceWorld

trials: 3
allow_repeats: true # only the paper's limits end an episode
memory_per_trial: true
max_time: 1500s
nudges: 0 # a reply with no call ends the episode

models:
  agent: {name: openrouter/z-ai/glm-5.3-flash, effort: medium, max_output: 16384}
  compiler: {temperature: 0, max_output: 8192}
  embed: openrouter/openai/text-embedding-3-small

comparisons:
  - {env: scienceworld, suite: wikitrace-test}
  - {env: plancraft, suite: wikitrace-seen}
  - {env: plancraft, suite: wikitrace-unseen}

arms:
  - method: no-memory
    published:
      - &paper
        source: WikiTrace (arXiv 2611.14320)
        metric: score
        value: 0.712
        over:
          - scienceworld/wikitrace-test
          - plancraft/wikitrace-seen
          - plancraft/wikitrace-unseen
        departures:
          - The prompts, the worked examples and the agent's loop are agentrt's own.
          - ScienceWorld is PyPI's release, which is older than the paper's 1.3.0.
          - The figures are taken to be averages over these three suites, with every other setting as in the main comparison.
  - method: insights-only
    published:
      - {<<: *paper, metric: score, value: 0.909}
  - method: wikitrace
    published:
      - {<<: *paper, metric: score, value: 0.927}

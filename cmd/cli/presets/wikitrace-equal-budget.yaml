# WikiTrace's control for the cost of building: the baselines read the same training episodes again and again.
# The settings are those of wikitrace-paper. In the same --out, it reuses that run's episodes and memories.
description: WikiTrace against baselines that get an equal budget for building

trials: 3
allow_repeats: true # only the paper's limits end an episode
memory_per_trial: true
max_time: 1500s
nudges: 0 # a reply with no call ends the episode

models:
  agent: {name: openrouter/deepseek/deepseek-v4-flash, effort: high, max_output: 16384, hosts: [alibaba]}
  compiler: {temperature: 0, max_output: 8192}
  embed: openrouter/openai/text-embedding-3-small

comparisons:
  - {env: alfworld, suite: wikitrace-seen, option: {trim: true}, max_steps: 49}
  - {env: alfworld, suite: wikitrace-unseen, option: {trim: true}, max_steps: 49}
  - {env: scienceworld, suite: wikitrace-test}
  - {env: plancraft, suite: wikitrace-seen}
  - {env: plancraft, suite: wikitrace-unseen}
  - env: tau2
    suite: wikitrace-test
    models:
      user: {name: openrouter/openai/gpt-4.1, temperature: 0, max_output: 30000}
      judge: {name: openrouter/openai/gpt-5.4-mini, effort: medium, max_output: 30000}
  - {env: appworld, suite: wikitrace_test_normal, option: {score: lenient}}
  - {env: appworld, suite: wikitrace_test_challenge, option: {score: lenient}}

arms:
  - method: no-memory
    published:
      - &paper
        source: WikiTrace (arXiv 2611.14320)
        metric: score
        value: 0.795
        over:
          - alfworld/wikitrace-seen
          - alfworld/wikitrace-unseen
          - scienceworld/wikitrace-test
          - plancraft/wikitrace-seen
          - plancraft/wikitrace-unseen
          - tau2/wikitrace-test
          - appworld/wikitrace_test_normal
          - appworld/wikitrace_test_challenge
        departures:
          - The prompts, the worked examples and the agent's loop are agentrt's own.
          - ScienceWorld is PyPI's release, which is older than the paper's 1.3.0.
          - AppWorld has the engine and data of version 0.1, and the paper 0.2.
          - The paper's code has no baselines, so AWM, ExpeL and ReasoningBank follow other sources.
          - The figures with several passes are taken to be averages over the same eight suites.
  - method: awm
    label: awm-x9
    build: {passes: 9}
    published:
      - {<<: *paper, metric: score, value: 0.838}
  - method: expel
    label: expel-x3
    build: {passes: 3}
    published:
      - {<<: *paper, metric: score, value: 0.833}
  - method: reasoningbank
    label: reasoningbank-x3
    build: {passes: 3}
    published:
      - {<<: *paper, metric: score, value: 0.828}
  - method: wikitrace
    published:
      - {<<: *paper, metric: score, value: 0.902}

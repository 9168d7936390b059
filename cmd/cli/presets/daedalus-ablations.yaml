# DAEDALUS's Table 3. Each row adds a part to the one before, and daedalus is row F. It needs OPENAI_API_KEY.
# The arms no-memory and daedalus are those of daedalus-paper. In the same --out, they are paid for once.
description: DAEDALUS's parts, added one at a time, on AppWorld

env: appworld
suite: test_normal
option: {prompt: short}
max_turns: 30
models:
  agent: openai/gpt-5.4-mini
  aux: {name: openai/gpt-5.4, effort: high}
  embed: openai/text-embedding-3-large
trials: 5
allow_repeats: true # only the paper's limits end an episode

arms:
  - method: no-memory
    published:
      - &paper
        source: DAEDALUS (arXiv 2610.08048)
        metric: msr
        value: 0.443
        departures:
          - The prompts, the worked examples and the agent's loop are agentrt's own. Code is sent by a tool call.
          - AppWorld is PyPI's version 0.1.3.post1, and the paper's a later commit.
          - The paper's costs assume ideal caching, and ours are as billed.
      - {<<: *paper, metric: pass^5, value: 0.149}
      - {<<: *paper, metric: cost, value: 3.2}
  - method: daedalus
    build: &bank {wave: 3, rejections: 10, min_novelty: 0.05, exclude: [gmail, amazon]}
    models: &plain {extractor: openai/gpt-5.4} # The paper's code sends this Extractor no effort.
    published:
      - {<<: *paper, metric: msr, value: 0.602}
      - {<<: *paper, metric: pass^5, value: 0.321}
      - {<<: *paper, metric: cost, value: 3.2}
  # One long exploration.
  - method: daedalus
    label: row-a
    build: {<<: *bank, ablation: A}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.357}
      - {<<: *paper, metric: pass^5, value: 0.101}
      - {<<: *paper, metric: cost, value: 3.5}
  # Ninety explorations, each seeing the lessons so far.
  - method: daedalus
    label: row-b
    build: {<<: *bank, ablation: B}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.387}
      - {<<: *paper, metric: pass^5, value: 0.113}
      - {<<: *paper, metric: cost, value: 2.9}
  # Generated tasks, one attempt each, and every lesson kept.
  - method: daedalus
    label: row-c
    build: {<<: *bank, ablation: C}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.545}
      - {<<: *paper, metric: pass^5, value: 0.25}
      - {<<: *paper, metric: cost, value: 1.9}
  # Both loops.
  - method: daedalus
    label: row-d
    build: {<<: *bank, ablation: D}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.59}
      - {<<: *paper, metric: pass^5, value: 0.304}
      - {<<: *paper, metric: cost, value: 3.3}
  # Guidelines for the Explorer, but no survey.
  - method: daedalus
    label: row-e
    build: {<<: *bank, ablation: E}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.579}
      - {<<: *paper, metric: pass^5, value: 0.315}
      - {<<: *paper, metric: cost, value: 3.2}

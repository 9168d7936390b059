# The bank after more and more practice; daedalus has 90 tasks. The smaller banks reuse its practice.
# It needs OPENAI_API_KEY.
# The arms no-memory and daedalus are those of daedalus-paper. In the same --out, they are paid for once.
description: DAEDALUS after 1 to 140 practice tasks, on AppWorld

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
          - A smaller bank comes from the first N practice tasks, and in the paper from the first N that banked a lesson.
      - {<<: *paper, metric: pass^5, value: 0.149}
  - method: daedalus
    build: &bank {wave: 3, rejections: 10, min_novelty: 0.05, exclude: [gmail, amazon]}
    models: &plain {extractor: openai/gpt-5.4} # The paper's code sends this Extractor no effort.
    published:
      - {<<: *paper, metric: msr, value: 0.602}
      - {<<: *paper, metric: pass^5, value: 0.321}
  - method: daedalus
    label: practice-1
    build: {<<: *bank, consolidate_first: 1}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.433}
      - {<<: *paper, metric: pass^5, value: 0.179}
  - method: daedalus
    label: practice-5
    build: {<<: *bank, consolidate_first: 5}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.527}
      - {<<: *paper, metric: pass^5, value: 0.214}
  - method: daedalus
    label: practice-10
    build: {<<: *bank, consolidate_first: 10}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.526}
      - {<<: *paper, metric: pass^5, value: 0.244}
  - method: daedalus
    label: practice-50
    build: {<<: *bank, consolidate_first: 50}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.546}
      - {<<: *paper, metric: pass^5, value: 0.262}
  - method: daedalus
    label: practice-140
    build: {<<: *bank, practice_tasks: 140}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.537}
      - {<<: *paper, metric: pass^5, value: 0.31}

# DAEDALUS's Table 2: a bank from each of three model families, given to an agent of each.
# An arm with no "-on-" in its label has the agent gpt-5.4-mini. --model keeps one agent's arms.
# It needs OPENAI_API_KEY and OPENROUTER_API_KEY.
# The arms no-memory and daedalus are those of daedalus-paper. In the same --out, they are paid for once.
description: DAEDALUS's banks across three model families, on AppWorld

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
          - Each figure with a bank is the paper's baseline plus its published gain.
          - gpt-5.4 judges the practice of every bank, and in the paper each family's own model does.
          - Each bank has its own survey, and the practice tasks of the authors' configs.
  - method: daedalus
    build: &bank {wave: 3, rejections: 10, min_novelty: 0.05, exclude: [gmail, amazon]}
    models: {extractor: openai/gpt-5.4} # The paper's code sends this Extractor no effort.
    published:
      - {<<: *paper, metric: msr, value: 0.602}
  - method: daedalus
    label: qwen-bank
    memory_of: qwen-bank-on-qwen
    published:
      - {<<: *paper, metric: msr, value: 0.611}
  - method: daedalus
    label: deepseek-bank
    memory_of: deepseek-bank-on-deepseek
    published:
      - {<<: *paper, metric: msr, value: 0.557}

  - method: no-memory
    label: no-memory-on-qwen
    models:
      agent: &qwen {name: openrouter/qwen/qwen3.6-35b-a3b, hosts: [parasail/fp8]}
    published:
      - {<<: *paper, metric: msr, value: 0.448}
  - method: daedalus
    label: gpt-bank-on-qwen
    memory_of: daedalus
    models: {agent: *qwen}
    published:
      - {<<: *paper, metric: msr, value: 0.609}
  - method: daedalus
    label: qwen-bank-on-qwen
    build: {<<: *bank, practice_tasks: 30, explorer_turns: 26}
    models:
      agent: *qwen
      aux: {name: openrouter/qwen/qwen3.8-flash, effort: high, hosts: [parasail/fp8, alibaba]}
      consolidator: {name: openai/gpt-5.4, effort: high}
    published:
      - {<<: *paper, metric: msr, value: 0.741}
  - method: daedalus
    label: deepseek-bank-on-qwen
    memory_of: deepseek-bank-on-deepseek
    models: {agent: *qwen}
    published:
      - {<<: *paper, metric: msr, value: 0.593}

  - method: no-memory
    label: no-memory-on-deepseek
    models:
      agent: &deepseek {name: openrouter/deepseek/deepseek-v4-flash-0731, hosts: [sail-research/fp4]}
    published:
      - {<<: *paper, metric: msr, value: 0.806}
  - method: daedalus
    label: gpt-bank-on-deepseek
    memory_of: daedalus
    models: {agent: *deepseek}
    published:
      - {<<: *paper, metric: msr, value: 0.889}
  - method: daedalus
    label: qwen-bank-on-deepseek
    memory_of: qwen-bank-on-qwen
    models: {agent: *deepseek}
    published:
      - {<<: *paper, metric: msr, value: 0.855}
  - method: daedalus
    label: deepseek-bank-on-deepseek
    build: {<<: *bank, practice_tasks: 15, wave: 6}
    models:
      agent: *deepseek
      aux: {name: openrouter/deepseek/deepseek-v4-pro-0813, effort: high, hosts: [sail-research/fp4]}
      consolidator: {name: openai/gpt-5.4, effort: high}
    published:
      - {<<: *paper, metric: msr, value: 0.836}

# DAEDALUS's Figure 8: do generated tasks rank nine models as the real test does? The paper's Kendall tau is 0.889.
# It needs OPENAI_API_KEY, OPENROUTER_API_KEY and a file of tasks, whose path the first command prints:
#
#   agentrt build --preset daedalus-paper --env appworld --method daedalus
#   agentrt run --preset daedalus-ranking
#   agentrt run --preset daedalus-ranking --suite FILE.json --trials 3
#   agentrt analyze
#
# The arm no-memory is gpt-5.4-mini's. The published figures are those on the real test.
description: nine models ranked on AppWorld and, with --suite FILE.json, on generated tasks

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
      - {<<: *paper, metric: pass^3, value: 0.222}
  - method: no-memory
    label: nemotron-3.5-lightning
    models: {agent: openrouter/nvidia/nemotron-3.5-lightning}
    published:
      - {<<: *paper, metric: msr, value: 0.065}
      - {<<: *paper, metric: pass^3, value: 0.002}
  - method: no-memory
    label: gpt-oss-120b
    models: {agent: openrouter/openai/gpt-oss-120b}
    published:
      - {<<: *paper, metric: msr, value: 0.192}
      - {<<: *paper, metric: pass^3, value: 0.032}
  - method: no-memory
    label: minimax-m2.7
    models: {agent: openrouter/minimax/minimax-m2.7}
    published:
      - {<<: *paper, metric: msr, value: 0.251}
      - {<<: *paper, metric: pass^3, value: 0.109}
  - method: no-memory
    label: qwen3.6-35b-a3b
    models: {agent: {name: openrouter/qwen/qwen3.6-35b-a3b, hosts: [parasail/fp8]}}
    published:
      - {<<: *paper, metric: msr, value: 0.448}
      - {<<: *paper, metric: pass^3, value: 0.277}
  - method: no-memory
    label: gemma-4-31b-it
    models: {agent: openrouter/google/gemma-4-31b-it}
    published:
      - {<<: *paper, metric: msr, value: 0.51}
      - {<<: *paper, metric: pass^3, value: 0.324}
  - method: no-memory
    label: mimo-v2.5
    models: {agent: openrouter/xiaomi/mimo-v2.5}
    published:
      - {<<: *paper, metric: msr, value: 0.526}
      - {<<: *paper, metric: pass^3, value: 0.332}
  - method: no-memory
    label: deepseek-v4-flash
    models: {agent: openrouter/deepseek/deepseek-v4-flash}
    published:
      - {<<: *paper, metric: msr, value: 0.608}
      - {<<: *paper, metric: pass^3, value: 0.374}
  - method: no-memory
    label: gpt-5.6-luna
    models: {agent: openai/gpt-5.6-luna}
    published:
      - {<<: *paper, metric: msr, value: 0.662}
      - {<<: *paper, metric: pass^3, value: 0.497}

# How the bank is merged and how it reaches the agent. Practice is paid for once.
# It needs OPENAI_API_KEY and, for the dense arms, OPENROUTER_API_KEY.
# The arms no-memory and daedalus are those of daedalus-paper. In the same --out, they are paid for once.
description: ways to merge and to retrieve DAEDALUS's bank, on AppWorld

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
          - Qwen3-Embedding-4B is reached through OpenRouter, and its queries have no prefix.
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
  # The whole bank at the start, less merged.
  - method: daedalus
    label: raw
    build: {<<: *bank, consolidation: raw}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.495}
      - {<<: *paper, metric: pass^5, value: 0.262}
      - {<<: *paper, metric: cost, value: 4.9}
  - method: daedalus
    label: dedup
    build: {<<: *bank, consolidation: dedup}
    models: *plain
    published:
      - {<<: *paper, metric: msr, value: 0.498}
      - {<<: *paper, metric: pass^5, value: 0.274}
      - {<<: *paper, metric: cost, value: 4.8}
  # Before each turn: everything, or five lessons.
  - method: daedalus
    label: all-every-turn
    memory_of: daedalus
    advise: {retriever: all_every_turn}
    published:
      - {<<: *paper, metric: msr, value: 0.515}
      - {<<: *paper, metric: pass^5, value: 0.28}
      - {<<: *paper, metric: cost, value: 3.5}
  - method: daedalus
    label: random
    memory_of: daedalus
    advise: {retriever: random}
    published:
      - {<<: *paper, metric: msr, value: 0.517}
      - {<<: *paper, metric: pass^5, value: 0.19}
      - {<<: *paper, metric: cost, value: 4.1}
  - method: daedalus
    label: bm25
    memory_of: daedalus
    advise: {retriever: bm25}
    published:
      - {<<: *paper, metric: msr, value: 0.52}
      - {<<: *paper, metric: pass^5, value: 0.22}
      - {<<: *paper, metric: cost, value: 3.8}
  - method: daedalus
    label: dense
    memory_of: daedalus
    advise: {retriever: dense}
    models: &dense {embed: openrouter/qwen/qwen3-embedding-4b}
    published:
      - {<<: *paper, metric: msr, value: 0.543}
      - {<<: *paper, metric: pass^5, value: 0.244}
      - {<<: *paper, metric: cost, value: 3.7}
  # What stays in the history.
  - method: daedalus
    label: dense-transient
    memory_of: daedalus
    advise: {retriever: dense, policy: transient}
    models: *dense
    published:
      - {<<: *paper, metric: msr, value: 0.485}
  - method: daedalus
    label: dense-verbatim
    memory_of: daedalus
    advise: {retriever: dense, policy: cumulative_verbatim}
    models: *dense
    published:
      - {<<: *paper, metric: msr, value: 0.5}
  - method: daedalus
    label: dense-no-replacement
    memory_of: daedalus
    advise: {retriever: dense, policy: cumulative_no_replacement}
    models: *dense
    published:
      - {<<: *paper, metric: msr, value: 0.56}
  # How many lessons.
  - method: daedalus
    label: bm25-k1
    memory_of: daedalus
    advise: {retriever: bm25, top_k: 1}
    published:
      - {<<: *paper, metric: msr, value: 0.468}
  - method: daedalus
    label: bm25-k2
    memory_of: daedalus
    advise: {retriever: bm25, top_k: 2}
    published:
      - {<<: *paper, metric: msr, value: 0.487}
  - method: daedalus
    label: bm25-k3
    memory_of: daedalus
    advise: {retriever: bm25, top_k: 3}
    published:
      - {<<: *paper, metric: msr, value: 0.504}
  - method: daedalus
    label: bm25-k10
    memory_of: daedalus
    advise: {retriever: bm25, top_k: 10}
    published:
      - {<<: *paper, metric: msr, value: 0.531}
  - method: daedalus
    label: bm25-k20
    memory_of: daedalus
    advise: {retriever: bm25, top_k: 20}
    published:
      - {<<: *paper, metric: msr, value: 0.53}
  - method: daedalus
    label: bm25-k30
    memory_of: daedalus
    advise: {retriever: bm25, top_k: 30}
    published:
      - {<<: *paper, metric: msr, value: 0.582}
  # A query that the agent writes.
  - method: daedalus
    label: bm25-reasoned
    memory_of: daedalus
    advise: {retriever: bm25, query: reason_then_retrieve}
    published:
      - {<<: *paper, metric: msr, value: 0.442}

# DAEDALUS's Table 5: the agent's own small model in every role but the Consolidator's. It needs OPENAI_API_KEY.
# The arms no-memory and daedalus are those of daedalus-paper. In the same --out, they are paid for once.
# An arm cannot have a judge of its own, so the small model has a comparison to itself.
description: DAEDALUS with a small auxiliary model, on AppWorld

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

comparisons:
  - arms:
      - method: no-memory
        published:
          - &paper
            source: DAEDALUS (arXiv 2610.08048)
            metric: msr
            value: 0.443
            departures:
              - The prompts, the worked examples and the agent's loop are agentrt's own. Code is sent by a tool call.
              - AppWorld is PyPI's version 0.1.3.post1, and the paper's a later commit.
              - The small model makes its own survey, and in the paper reuses the large model's.
              - Its 25 practice tasks are those of the authors' config.
          - {<<: *paper, metric: pass^5, value: 0.149}
      - method: daedalus
        build: &bank {wave: 3, rejections: 10, min_novelty: 0.05, exclude: [gmail, amazon]}
        models: {extractor: openai/gpt-5.4} # The paper's code sends this Extractor no effort.
        published:
          - {<<: *paper, metric: msr, value: 0.602}
          - {<<: *paper, metric: pass^5, value: 0.321}
  - models:
      aux: {name: openai/gpt-5.4-mini, effort: high}
      extractor: openai/gpt-5.4-mini
      consolidator: {name: openai/gpt-5.4, effort: high}
    arms:
      - method: daedalus
        label: small-aux
        build: {<<: *bank, practice_tasks: 25}
        published:
          - {<<: *paper, metric: msr, value: 0.512}
          - {<<: *paper, metric: pass^5, value: 0.202}

# DAEDALUS's main comparison (its Table 1). It needs OPENAI_API_KEY.
# The five trials of an arm share one memory. A published cost is that of one trial, in dollars.
description: DAEDALUS's comparison of nine methods on three benchmarks

trials: 5
allow_repeats: true # only the paper's limits end an episode

comparisons:
  - env: appworld
    suite: test_normal
    option: {prompt: short}
    max_turns: 30
    models:
      agent: openai/gpt-5.4-mini
      aux: {name: openai/gpt-5.4, effort: high}
      embed: openai/text-embedding-3-large
    arms:
      - method: no-memory
        published:
          - &appworld
            source: DAEDALUS (arXiv 2610.08048)
            metric: msr
            value: 0.443
            departures:
              - The prompts, the worked examples and the agent's loop are agentrt's own. Code is sent by a tool call.
              - AppWorld is PyPI's version 0.1.3.post1, and the paper's a later commit.
              - ExpeL finds its examples with text-embedding-3-large, and in the paper with all-mpnet-base-v2.
              - PREPING's proposer can look into a practice world.
              - The paper's costs assume ideal caching, and ours are as billed.
          - {<<: *appworld, metric: pass^5, value: 0.149}
          - {<<: *appworld, metric: cost, value: 3.2}
      - method: autoguide
        published:
          - {<<: *appworld, metric: msr, value: 0.44}
          - {<<: *appworld, metric: pass^5, value: 0.179}
          - {<<: *appworld, metric: cost, value: 7.6}
      - method: reasoningbank
        published:
          - {<<: *appworld, metric: msr, value: 0.48}
          - {<<: *appworld, metric: pass^5, value: 0.196}
          - {<<: *appworld, metric: cost, value: 3.3}
      - method: erl
        published:
          - {<<: *appworld, metric: msr, value: 0.586}
          - {<<: *appworld, metric: pass^5, value: 0.292}
          - {<<: *appworld, metric: cost, value: 23.0}
      - method: expel
        published:
          - {<<: *appworld, metric: msr, value: 0.59}
          - {<<: *appworld, metric: pass^5, value: 0.333}
          - {<<: *appworld, metric: cost, value: 4.6}
      - method: ace
        published:
          - {<<: *appworld, metric: msr, value: 0.605}
          - {<<: *appworld, metric: pass^5, value: 0.411}
          - {<<: *appworld, metric: cost, value: 7.6}
      - method: daedalus-curated
        published:
          - {<<: *appworld, metric: msr, value: 0.608}
          - {<<: *appworld, metric: pass^5, value: 0.363}
          - {<<: *appworld, metric: cost, value: 3.0}
      - method: preping
        published:
          - {<<: *appworld, metric: msr, value: 0.56}
          - {<<: *appworld, metric: pass^5, value: 0.256}
          - {<<: *appworld, metric: cost, value: 4.0}
      - method: daedalus
        build: {wave: 3, rejections: 10, min_novelty: 0.05, exclude: [gmail, amazon]}
        models: {extractor: openai/gpt-5.4} # The paper's code sends this Extractor no effort.
        published:
          - {<<: *appworld, metric: msr, value: 0.602}
          - {<<: *appworld, metric: pass^5, value: 0.321}
          - {<<: *appworld, metric: cost, value: 3.2}

  # The paper's agent has only tau2's own tools. For exactly those, run this one with --env tau2 --sandbox none.
  - env: tau2
    suite: test
    models:
      agent: openai/gpt-5.4-mini
      aux: {name: openai/gpt-5.4, effort: high}
      user: {name: openai/gpt-4.1-2025-04-14, temperature: 0}
      agent-context: {name: openai/gpt-5.4, effort: high} # AutoGuide
      agent-reviewer: {name: openai/gpt-5.4, effort: high} # ReasoningBank
      embed: openai/text-embedding-3-large
    arms:
      - method: no-memory
        published:
          - &tau2
            source: DAEDALUS (arXiv 2610.08048)
            metric: msr
            value: 0.575
            departures:
              - The prompts, the worked examples and the agent's loop are agentrt's own.
              - tau2-bench is version 1.0.1, and its assertions are graded by the auxiliary model.
              - No method sees the customer's hidden scenario. In the paper, the Extractor and ERL's ranker do.
              - ExpeL finds its examples with text-embedding-3-large, and in the paper with all-mpnet-base-v2.
              - PREPING's proposer can look into a practice world.
              - The paper's costs assume ideal caching, and ours are as billed.
          - {<<: *tau2, metric: pass^5, value: 0.225}
          - {<<: *tau2, metric: cost, value: 0.5}
      - method: autoguide
        published:
          - {<<: *tau2, metric: msr, value: 0.615}
          - {<<: *tau2, metric: pass^5, value: 0.275}
          - {<<: *tau2, metric: cost, value: 3.2}
      - method: reasoningbank
        published:
          - {<<: *tau2, metric: msr, value: 0.64}
          - {<<: *tau2, metric: pass^5, value: 0.325}
          - {<<: *tau2, metric: cost, value: 0.5}
      - method: erl
        published:
          - {<<: *tau2, metric: msr, value: 0.64}
          - {<<: *tau2, metric: pass^5, value: 0.3}
          - {<<: *tau2, metric: cost, value: 5.1}
      - method: expel
        published:
          - {<<: *tau2, metric: msr, value: 0.67}
          - {<<: *tau2, metric: pass^5, value: 0.375}
          - {<<: *tau2, metric: cost, value: 0.9}
      - method: ace
        published:
          - {<<: *tau2, metric: msr, value: 0.705}
          - {<<: *tau2, metric: pass^5, value: 0.375}
          - {<<: *tau2, metric: cost, value: 2.2}
      - method: daedalus-curated
        published:
          - {<<: *tau2, metric: msr, value: 0.7}
          - {<<: *tau2, metric: pass^5, value: 0.35}
          - {<<: *tau2, metric: cost, value: 0.6}
      - method: preping
        published:
          - {<<: *tau2, metric: msr, value: 0.6}
          - {<<: *tau2, metric: pass^5, value: 0.25}
          - {<<: *tau2, metric: cost, value: 0.7}
      - method: daedalus
        build: {practice_tasks: 74}
        models: {extractor: openai/gpt-5.4}
        published:
          - {<<: *tau2, metric: msr, value: 0.675}
          - {<<: *tau2, metric: pass^5, value: 0.375}
          - {<<: *tau2, metric: cost, value: 0.5}

  - env: automationbench
    suite: operations_test
    models:
      agent: {name: openai/gpt-5.6-luna, effort: medium}
      aux: {name: openai/gpt-5.6-terra, effort: high}
      embed: openai/text-embedding-3-large
    arms:
      - method: no-memory
        published:
          - &automationbench
            source: DAEDALUS (arXiv 2610.08048)
            metric: msr
            value: 0.317
            departures:
              - The prompts, the worked examples and the agent's loop are agentrt's own.
              - agentrt's AutomationBench has been tested only against a stand-in.
              - The paper's DAEDALUS lessons were extracted again after practice, with another prompt.
              - ExpeL finds its examples with text-embedding-3-large, and in the paper with all-mpnet-base-v2.
              - PREPING's proposer can look into a practice world.
              - The paper's costs assume ideal caching, and ours are as billed.
          - {<<: *automationbench, metric: pass^5, value: 0.129}
          - {<<: *automationbench, metric: cost, value: 1.0}
      - method: autoguide
        published:
          - {<<: *automationbench, metric: msr, value: 0.354}
          - {<<: *automationbench, metric: pass^5, value: 0.186}
          - {<<: *automationbench, metric: cost, value: 4.7}
      - method: reasoningbank
        build: {wave: 8}
        published:
          - {<<: *automationbench, metric: msr, value: 0.191}
          - {<<: *automationbench, metric: pass^5, value: 0.029}
          - {<<: *automationbench, metric: cost, value: 0.7}
      - method: erl
        models:
          ranker: {name: openai/gpt-5.4, effort: high}
        published:
          - {<<: *automationbench, metric: msr, value: 0.334}
          - {<<: *automationbench, metric: pass^5, value: 0.157}
          - {<<: *automationbench, metric: cost, value: 3.2}
      - method: expel
        published:
          - {<<: *automationbench, metric: msr, value: 0.426}
          - {<<: *automationbench, metric: pass^5, value: 0.214}
          - {<<: *automationbench, metric: cost, value: 1.5}
      - method: ace
        models:
          reflector: {name: openai/gpt-5.4, effort: high}
          curator: {name: openai/gpt-5.4, effort: high}
        published:
          - {<<: *automationbench, metric: msr, value: 0.263}
          - {<<: *automationbench, metric: pass^5, value: 0.1}
          - {<<: *automationbench, metric: cost, value: 0.8}
      - method: daedalus-curated
        models:
          consolidator: {name: openai/gpt-5.4, effort: high}
        published:
          - {<<: *automationbench, metric: msr, value: 0.4}
          - {<<: *automationbench, metric: pass^5, value: 0.243}
          - {<<: *automationbench, metric: cost, value: 1.0}
      - method: preping
        published:
          - {<<: *automationbench, metric: msr, value: 0.349}
          - {<<: *automationbench, metric: pass^5, value: 0.157}
          - {<<: *automationbench, metric: cost, value: 1.1}
      - method: daedalus
        build: {practice_tasks: 30, survey_worlds: 5, survey_turns: 50}
        models:
          extractor: openai/gpt-5.6-terra
          consolidator: {name: openai/gpt-5.4, effort: high}
        published:
          - {<<: *automationbench, metric: msr, value: 0.36}
          - {<<: *automationbench, metric: pass^5, value: 0.214}
          - {<<: *automationbench, metric: cost, value: 1.2}

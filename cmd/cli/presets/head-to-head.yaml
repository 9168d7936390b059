# WikiTrace and DAEDALUS under the same conditions. Neither paper ran this, so there are no published figures.
# The models are DAEDALUS's. It needs OPENAI_API_KEY. --method can also name any baseline.
description: both papers' methods against each other, on ALFWorld, tau2 and AppWorld

trials: 3
models:
  agent: openai/gpt-5.4-mini
  aux: {name: openai/gpt-5.4, effort: high}
  embed: openai/text-embedding-3-large

comparisons:
  - {env: alfworld, suite: wikitrace-unseen} # all of valid-unseen, with 50 training games
  - env: tau2
    suite: test
    models:
      user: {name: openai/gpt-4.1-2025-04-14, temperature: 0}
  - {env: appworld, suite: test_normal}

arms:
  - method: no-memory
  # One memory, compiled from training episodes: its lessons, then their outcomes, then their evidence.
  - method: insights-only
  - method: insights-labelled
  - method: wikitrace
  # One bank, from practice alone: its lessons, then their evidence.
  - method: daedalus
  - method: daedalus-trace
  # DAEDALUS's way of learning, on the tasks that WikiTrace learns from.
  - method: daedalus-curated

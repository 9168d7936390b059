-- Format 1. A released migration never changes: add the next file.
-- SERIAL and BYTES stand for each database's own type. Times are Unix milliseconds. An outcome is
-- 1 for a success, 0 for a failure and -1 for none. A "hash" is keyed with the store's salt.

CREATE TABLE store (
  salt BYTES NOT NULL,
  spent DOUBLE PRECISION NOT NULL DEFAULT 0,
  erasures BIGINT NOT NULL DEFAULT 0,
  scrubbed BIGINT NOT NULL DEFAULT 0 -- how many of the erasures have left the database's files too
);

CREATE TABLE tenants (
  name TEXT PRIMARY KEY,
  revision BIGINT NOT NULL DEFAULT 0, -- rises with each change to a lesson
  lessons BIGINT NOT NULL DEFAULT 0,  -- the last number that was given
  episodes BIGINT NOT NULL DEFAULT 0, -- likewise
  erasures BIGINT NOT NULL DEFAULT 0,
  harmful BIGINT NOT NULL DEFAULT 0,
  cost DOUBLE PRECISION NOT NULL DEFAULT 0,
  calls BIGINT NOT NULL DEFAULT 0,
  unpriced BIGINT NOT NULL DEFAULT 0,
  problem TEXT NOT NULL DEFAULT ''
);

CREATE TABLE subjects (
  hash TEXT PRIMARY KEY,
  arm TEXT NOT NULL DEFAULT '',
  share DOUBLE PRECISION NOT NULL DEFAULT 0,
  erased BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE conversations (
  seq SERIAL,
  id TEXT NOT NULL UNIQUE,
  tenant TEXT NOT NULL,
  subject TEXT NOT NULL,
  root TEXT NOT NULL, -- the id of the first conversation that it continues, or its own
  arm TEXT NOT NULL,  -- empty if it was recorded elsewhere
  share DOUBLE PRECISION NOT NULL,
  degraded BIGINT NOT NULL,
  began BIGINT NOT NULL,
  finished BIGINT NOT NULL DEFAULT 0,
  reported BIGINT NOT NULL DEFAULT -1,
  judged BIGINT NOT NULL DEFAULT -1,
  learnt BIGINT NOT NULL DEFAULT -1, -- the outcome that its lessons were drawn from
  episode BIGINT NOT NULL DEFAULT 0,
  messages BIGINT NOT NULL DEFAULT 0,
  bytes BIGINT NOT NULL DEFAULT 0,
  advice_tokens BIGINT NOT NULL,
  requests BIGINT NOT NULL DEFAULT 1,
  advice TEXT NOT NULL, -- names lessons and evidence, and holds none of their text
  details TEXT NOT NULL
);
CREATE INDEX conversations_in_order ON conversations (tenant, seq, arm, reported, judged);
CREATE INDEX conversations_by_subject ON conversations (tenant, subject, episode);
CREATE INDEX conversations_by_episode ON conversations (tenant, episode);
CREATE INDEX conversations_counts ON conversations (tenant, arm, reported, judged, degraded, advice_tokens, requests);

-- A hash of each erased conversation's id, so that it cannot be added again.
CREATE TABLE erased (hash TEXT PRIMARY KEY);

-- A key names a position in a conversation, and several conversations may share a key.
-- The position is -1 once the messages before it were replaced. A row outlives its conversation, which
-- is how a history that was erased is recognised when a client sends it again.
CREATE TABLE positions (
  hash TEXT NOT NULL,
  conversation BIGINT NOT NULL,
  position BIGINT NOT NULL,
  PRIMARY KEY (hash, conversation)
);
CREATE INDEX positions_by_conversation ON positions (conversation, position);

CREATE TABLE messages (
  conversation BIGINT NOT NULL,
  position BIGINT NOT NULL,
  bytes BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (conversation, position)
);

CREATE TABLE lessons (
  tenant TEXT NOT NULL,
  number BIGINT NOT NULL,
  revision BIGINT NOT NULL,
  state TEXT NOT NULL,
  withheld BIGINT NOT NULL DEFAULT 0,
  restored BIGINT NOT NULL DEFAULT 0,
  evidence BIGINT NOT NULL DEFAULT 0,
  fingerprint TEXT NOT NULL,
  wording TEXT NOT NULL,
  PRIMARY KEY (tenant, number)
);
CREATE INDEX lessons_by_revision ON lessons (tenant, revision);
CREATE INDEX lessons_by_fingerprint ON lessons (fingerprint);
CREATE INDEX lessons_by_state ON lessons (tenant, state, withheld, number);

CREATE TABLE vectors (
  tenant TEXT NOT NULL,
  lesson BIGINT NOT NULL,
  embedder TEXT NOT NULL,
  vector BYTES NOT NULL,
  PRIMARY KEY (tenant, lesson, embedder)
);

-- Every conversation that a lesson's text may draw on. Conversation 0 is a seed with no episode.
CREATE TABLE evidence (
  tenant TEXT NOT NULL,
  lesson BIGINT NOT NULL,
  conversation BIGINT NOT NULL,
  subject TEXT NOT NULL,
  episode BIGINT NOT NULL,
  retracted BIGINT NOT NULL DEFAULT 0,
  turn BIGINT NOT NULL,
  quote TEXT NOT NULL,
  wording TEXT NOT NULL, -- the lesson as this conversation alone gave it
  PRIMARY KEY (tenant, lesson, conversation)
);
CREATE INDEX evidence_by_conversation ON evidence (conversation);
CREATE INDEX evidence_by_subject ON evidence (tenant, lesson, subject, episode);

CREATE TABLE history (
  seq SERIAL,
  tenant TEXT NOT NULL,
  lesson BIGINT NOT NULL,
  happened BIGINT NOT NULL,
  event TEXT NOT NULL,
  other BIGINT NOT NULL
);
CREATE INDEX history_by_lesson ON history (tenant, lesson, seq);

-- A job learns from a conversation, or writes a withheld lesson again.
CREATE TABLE jobs (
  id SERIAL,
  tenant TEXT NOT NULL,
  conversation BIGINT NOT NULL,
  lesson BIGINT NOT NULL,
  due BIGINT NOT NULL,
  claim TEXT NOT NULL DEFAULT '',
  lease BIGINT NOT NULL DEFAULT 0, -- when the claim lapses or, with no claim, when to try again
  failures BIGINT NOT NULL DEFAULT 0,
  UNIQUE (tenant, conversation, lesson)
);
CREATE INDEX jobs_in_order ON jobs (due, id);

-- What an unfinished job has paid for. A shared reply may draw on other conversations' lessons.
CREATE TABLE replies (
  job BIGINT NOT NULL,
  request TEXT NOT NULL,
  shared BIGINT NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (job, request)
);

-- Lesson 0 is the memory as a whole.
CREATE TABLE comparisons (
  tenant TEXT NOT NULL,
  lesson BIGINT NOT NULL,
  judged BIGINT NOT NULL,
  state TEXT NOT NULL,
  PRIMARY KEY (tenant, lesson, judged)
);
CREATE TABLE counted (hash TEXT PRIMARY KEY);
CREATE TABLE looks (
  tenant TEXT NOT NULL,
  judged BIGINT NOT NULL,
  outcomes BIGINT NOT NULL,
  look TEXT NOT NULL,
  PRIMARY KEY (tenant, judged, outcomes)
);

CREATE TABLE snapshots (tenant TEXT NOT NULL, made BIGINT NOT NULL, dir TEXT NOT NULL);
CREATE TABLE source_tasks (tenant TEXT NOT NULL, task TEXT NOT NULL, PRIMARY KEY (tenant, task));

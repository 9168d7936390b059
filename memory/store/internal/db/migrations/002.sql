-- Format 2. A key names a position in a conversation, and several conversations may share a key.
-- The position is -1 once the messages before it were replaced. A row outlives its conversation, which
-- is how a history that was erased is recognised when a client sends it again.
CREATE TABLE positions (
  hash TEXT NOT NULL,
  conversation BIGINT NOT NULL,
  position BIGINT NOT NULL,
  PRIMARY KEY (hash, conversation)
);
CREATE INDEX positions_by_conversation ON positions (conversation, position);
INSERT INTO positions SELECT k.hash, c.seq, -1 FROM conversation_keys k JOIN conversations c ON c.id = k.id;

-- Serves --session, for the sessions that joined a run after its first.
CREATE INDEX event_by_session ON event (session) WHERE session > '';

-- A disposable copy of what statistics need, by column, for each block of 8192 run ids. See src/store/query/digest.
-- Row id is block * 100 + part. Part 0 vouches for the rest, and for the block's runs up to `last`.
CREATE TABLE digest (id INTEGER PRIMARY KEY, last INTEGER NOT NULL, data BLOB NOT NULL);

-- Every change to a run's steps or checks also updates its row. A new run needs no trigger: its id is past every `last`.
CREATE TRIGGER run_updated AFTER UPDATE ON run BEGIN DELETE FROM digest WHERE id = old.id / 8192 * 100 AND last >= old.id; END;
CREATE TRIGGER run_deleted AFTER DELETE ON run BEGIN DELETE FROM digest WHERE id = old.id / 8192 * 100 AND last >= old.id; END;

-- The id of the run that produced the answers: the rescored run for a rescore, and otherwise runs.id.
ALTER TABLE runs ADD COLUMN root TEXT NOT NULL DEFAULT '';
UPDATE runs SET root = id;
UPDATE runs SET root = revisions.run FROM revisions WHERE revisions.scorecard = runs.id;
CREATE INDEX runs_by_root ON runs (root);

-- Trials are soft-deleted first, and then purged in small transactions.
ALTER TABLE runs ADD COLUMN trials_deleted_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN to_purge INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_to_purge ON runs (seq) WHERE to_purge = 1;

-- Decisions are immutable. summary is JSON, and comparison is compressed JSON.
CREATE TABLE decisions (
    seq        INTEGER PRIMARY KEY,
    id         TEXT    NOT NULL UNIQUE,
    tenant     TEXT    NOT NULL,
    baseline   INTEGER REFERENCES documents (seq),
    candidate  INTEGER NOT NULL REFERENCES documents (seq),
    verdict    TEXT    NOT NULL,
    summary    BLOB    NOT NULL,
    comparison BLOB    NOT NULL
) STRICT;

CREATE INDEX decisions_by_baseline ON decisions (baseline, seq);
CREATE INDEX decisions_by_candidate ON decisions (candidate, seq);

-- The append-only history of every label.
CREATE TABLE moves (
    seq          INTEGER PRIMARY KEY,
    tenant       TEXT    NOT NULL,
    source       TEXT    NOT NULL,
    label        TEXT    NOT NULL,
    document     INTEGER NOT NULL REFERENCES documents (seq),
    from_version INTEGER NOT NULL, -- 0 for the first move
    how          TEXT    NOT NULL,
    reason       TEXT    NOT NULL,
    decision     TEXT    NOT NULL, -- decisions.id, or empty
    moved_at     INTEGER NOT NULL  -- Unix milliseconds
) STRICT;

CREATE INDEX moves_by_label ON moves (tenant, source, label, seq);
CREATE INDEX moves_by_document ON moves (document, label);

CREATE TABLE labels (
    tenant    TEXT    NOT NULL,
    source    TEXT    NOT NULL,
    label     TEXT    NOT NULL,
    last_move INTEGER NOT NULL REFERENCES moves (seq),
    PRIMARY KEY (tenant, source, label)
) STRICT, WITHOUT ROWID;

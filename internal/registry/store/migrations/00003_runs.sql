-- Times are Unix milliseconds.

-- Immutable versions of datasets, harnesses and judges.
CREATE TABLE definitions (
    seq        INTEGER PRIMARY KEY,
    tenant     TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    id         TEXT    NOT NULL,
    version    TEXT    NOT NULL,
    digest     TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    author     TEXT    NOT NULL, -- the token's name
    content    BLOB    NOT NULL, -- compressed JSON
    UNIQUE (tenant, kind, id, version)
) STRICT;

CREATE INDEX definitions_by_age ON definitions (tenant, kind, seq);

CREATE TABLE runs (
    seq         INTEGER PRIMARY KEY,
    id          TEXT    NOT NULL UNIQUE, -- also the id of its scorecard
    tenant      TEXT    NOT NULL,
    source      TEXT    NOT NULL, -- empty if the request has no source
    draft       INTEGER NOT NULL,
    schedule    TEXT    NOT NULL,
    status      TEXT    NOT NULL,
    holder      TEXT    NOT NULL DEFAULT '', -- the fencing token of the current lease
    lease_until INTEGER NOT NULL DEFAULT 0,
    finished_at INTEGER NOT NULL DEFAULT 0,
    state       BLOB    NOT NULL -- JSON
) STRICT;

CREATE INDEX runs_by_age ON runs (tenant, seq);
CREATE INDEX runs_by_schedule ON runs (tenant, schedule, seq);
CREATE INDEX runs_by_status ON runs (status, tenant);

-- A job can be large, so it is separate from runs, whose rows are updated at every lease renewal.
CREATE TABLE jobs (
    run     INTEGER NOT NULL UNIQUE REFERENCES runs (seq),
    content BLOB    NOT NULL -- compressed JSON
) STRICT;

-- The last state of each trial.
CREATE TABLE trials (
    seq      INTEGER PRIMARY KEY,
    run      INTEGER NOT NULL,
    model    TEXT    NOT NULL, -- empty unless the run measures candidates
    case_id  TEXT    NOT NULL,
    number   INTEGER NOT NULL,
    verdict  TEXT    NOT NULL,
    cost_usd REAL    NOT NULL,
    content  BLOB    NOT NULL, -- JSON
    UNIQUE (run, model, case_id, number)
) STRICT;

CREATE INDEX trials_in_order ON trials (run, seq, verdict);

-- Every scoring of a run's answers. Append-only.
CREATE TABLE revisions (
    run           TEXT    NOT NULL REFERENCES runs (id),
    revision      INTEGER NOT NULL,
    scorecard     TEXT    NOT NULL REFERENCES documents (id),
    scores_digest TEXT    NOT NULL,
    created_at    INTEGER NOT NULL,
    PRIMARY KEY (run, revision)
) STRICT, WITHOUT ROWID;

-- Schedules, claims, webhook deliveries, releases and views.
CREATE TABLE items (
    tenant  TEXT    NOT NULL,
    kind    TEXT    NOT NULL,
    id      TEXT    NOT NULL,
    source  TEXT    NOT NULL,
    due     INTEGER NOT NULL, -- 0 for never; otherwise a time or, for a claim, a version of its source
    content BLOB    NOT NULL, -- JSON
    PRIMARY KEY (tenant, kind, id)
) STRICT;

CREATE INDEX items_due ON items (kind, due, tenant, source) WHERE due > 0;

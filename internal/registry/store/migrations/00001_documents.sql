CREATE TABLE sources (
    tenant   TEXT    NOT NULL,
    kind     TEXT    NOT NULL,
    source   TEXT    NOT NULL,
    document INTEGER NOT NULL, -- documents.seq of the newest version
    PRIMARY KEY (tenant, kind, source)
) STRICT, WITHOUT ROWID;

CREATE TABLE documents (
    seq          INTEGER PRIMARY KEY,
    id           TEXT    NOT NULL UNIQUE,
    tenant       TEXT    NOT NULL,
    kind         TEXT    NOT NULL,
    source       TEXT    NOT NULL,
    version      INTEGER NOT NULL, -- 0 for a draft
    digest       TEXT    NOT NULL,
    fingerprint  TEXT    NOT NULL,
    generated_at TEXT    NOT NULL,
    created_at   INTEGER NOT NULL, -- Unix milliseconds
    row_count    INTEGER NOT NULL,
    case_count   INTEGER NOT NULL,
    cited        INTEGER NOT NULL DEFAULT 0 -- 1 exempts the document from thinning
) STRICT;

CREATE UNIQUE INDEX versions_by_number ON documents (kind, source, tenant, version) WHERE version > 0;
CREATE INDEX versions_by_age ON documents (tenant, kind, seq) WHERE version > 0;
CREATE INDEX drafts_by_source ON documents (tenant, kind, source, seq) WHERE version = 0;
CREATE INDEX drafts_by_age ON documents (tenant, kind, seq) WHERE version = 0;

-- A document's body and its cases are separate rows of zstd-compressed JSON,
-- so that reading one does not load the pages of the other.
CREATE TABLE parts (
    document INTEGER NOT NULL REFERENCES documents (seq) ON DELETE CASCADE,
    part     TEXT    NOT NULL,
    content  BLOB    NOT NULL,
    PRIMARY KEY (document, part)
) STRICT;

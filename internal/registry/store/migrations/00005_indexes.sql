-- For the foreign key check when a version is deleted.
CREATE INDEX revisions_by_scorecard ON revisions (scorecard);

-- For selecting a gate's history.
CREATE INDEX versions_with_cases ON documents (tenant, kind, source, seq) WHERE version > 0 AND case_count > 0;
CREATE INDEX regressions ON decisions (candidate) WHERE verdict = 'regressed';

-- A claim's due is negative until its source has that version, which keeps it out of items_due.
CREATE INDEX items_by_source ON items (source, tenant, kind, due);

UPDATE items SET due = -due WHERE kind = 'claim' AND due > COALESCE((SELECT d.version FROM sources s CROSS JOIN documents d
    WHERE d.seq = s.document AND s.tenant = items.tenant AND s.kind = 'scorecards' AND s.source = items.source), 0);

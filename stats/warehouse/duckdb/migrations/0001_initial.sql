-- A released migration must not change. To change the schema, add a migration; see migrate.go.
create schema store;

-- id is random, and makes the names of this database's export files unique. It is null in a backup until that is opened.
-- shard is nonzero only in a file that one of several sharded collectors created.
create table store.format (version integer not null, id varchar, shard integer not null);
insert into store.format values (1, null, 0);

-- The label sets that events share. Equal rows may have different ids.
create table store.labels (
    id bigint not null,
    provider varchar not null,
    model varchar not null,
    phase varchar not null,
    outcome varchar not null,
    status integer not null,
    kind varchar not null,
    router varchar not null,
    profile varchar not null,
    "position" integer not null,
    final boolean not null,
    counted boolean not null
);

-- Only numeric columns, with 0 for an absent value and no primary key, so that appends are fast and compress well.
-- commit_id increases with each transaction, and serves as the watermark of everything that is derived from events.
create table store.events (
    commit_id bigint not null using compression bitpacking,
    at_ms bigint not null using compression bitpacking,
    labels_id bigint not null using compression bitpacking,
    ms integer not null using compression bitpacking,
    first_token_ms integer not null using compression bitpacking,
    prompt_tokens integer not null using compression bitpacking,
    completion_tokens integer not null using compression bitpacking,
    cost_usd double not null using compression alp
);

-- The hashes of the ID and of the body of each stored batch, for deduplication.
create table store.batches (commit_id bigint not null, id ubigint not null, digest ubigint not null);

create table store.rejects (
    commit_id bigint not null, at_ms bigint not null, origin varchar not null, line integer not null, cause varchar not null
);

-- A snapshot of the sliding window as of window_mark.commit_id.
create table store.window_mark (commit_id bigint not null, size integer not null);
create table store.window_attempts (
    provider varchar not null, model varchar not null, at_ms bigint not null, outcome varchar not null, ms integer not null,
    first_token_ms integer not null, completion_tokens integer not null, cost_usd double not null
);

-- The scheduled export has written the events up to this commit.
create table store.export_mark as select 0::bigint as commit_id;
-- If day_ms is not null, events before that day have been deleted.
create table store.expiry_mark as select null::bigint as day_ms;

create table store.scores (
    source varchar not null, version integer not null, scorecard_id varchar not null, generated_at timestamp not null,
    model varchar not null, task varchar not null, metric varchar not null, language varchar, slice varchar,
    value double not null, higher_is_better boolean not null, n bigint not null, stderr double, measured_at timestamp not null
);
create view scores as from store.scores;

-- DuckDB's built-in now() has a time zone. Comparing with it converts every row's time through ICU and prevents block
-- skipping, which is about 1,000 times slower.
create macro now() as system.main.now()::timestamp;

-- `at` is a keyword that has to be quoted, so `time` is an alias for it.
create view store.attempts as
select
    e.commit_id,
    e.at_ms,
    epoch_ms(e.at_ms) as "at",
    epoch_ms(e.at_ms) as "time",
    l.provider,
    l.model,
    l.phase,
    l.outcome,
    nullif(l.status, 0) as status,
    e.ms,
    nullif(l.kind, '') as kind,
    nullif(l.router, '') as router,
    nullif(l.profile, '') as profile,
    nullif(l."position", 0) as "position",
    l.final,
    nullif(e.first_token_ms, 0) as first_token_ms,
    nullif(e.prompt_tokens, 0) as prompt_tokens,
    nullif(e.completion_tokens, 0) as completion_tokens,
    e.cost_usd::decimal(18, 9) as cost_usd,
    l.counted
from store.events e
join store.labels l on l.id = e.labels_id;

create view attempts as select * exclude (commit_id, at_ms) from store.attempts;

create view rejected_lines as
select epoch_ms(at_ms) as "time", origin, line, cause from store.rejects;

-- Each rollup level is a table with one row per time bucket, provider and model. It holds the buckets that ended by
-- rollup_mark.sealed_ms, as of rollup_mark.commit_id. Its view adds the open buckets from the finer levels and the events.
-- rollup_update.go writes the tables, and must compute the same values as the views.
create table store.rollup_mark as select 0::bigint as commit_id, {{.SealedMs}}::bigint as sealed_ms;

create macro store.floor_to(ms, width) as ms - (ms % width + width) % width;

-- The nearest power of 1.02 is within 1% of any latency. Merging such bins adds no further error.
create macro store.bin(ms) as case when ms = 0 then 0 else pow(1.02, round(ln(ms) / ln(1.02))) end::uinteger;

-- The ceil(p·n)-th smallest latency in a sorted list of bins.
create macro store.pick(bins, p) as list_reduce(bins,
    lambda found, bin: case when found.n > 0 then {ms: bin.ms, n: found.n - bin.n} else found end,
    {ms: null::uinteger, n: greatest(1, ceil(p::decimal(10, 9) * list_sum([bin.n for bin in bins])))::bigint}).ms;

create macro percentile(latencies, p) as store.pick(list_sort(flatten(list(latencies))),
    case when p between 0 and 1 then p else error('percentile takes a share from 0 to 1, such as 0.95') end);

{{range .Levels}}
create table store.rollup_{{.Name}} (
    start_ms bigint not null, provider varchar not null, model varchar not null,
    attempts bigint not null, counted bigint not null, successes bigint not null, timeouts bigint not null, total_ms bigint not null,
    prompt_tokens bigint not null, completion_tokens bigint not null, cost_usd decimal(38, 9) not null,
    latencies struct(ms uinteger, n bigint)[], p50_ms uinteger, p95_ms uinteger
);

create view store.by_{{.Name}} as
from store.rollup_{{.Name}}
union all (
    with events as not materialized (
        from store.attempts where at_ms >= (select sealed_ms from store.rollup_mark)
    ), pieces as (
        {{template "sum events" .}} from events group by all
        {{range .FinerLevels}}
        union all select * exclude (p50_ms, p95_ms) from store.rollup_{{.Name}}
        where start_ms >= (select store.floor_to(sealed_ms, {{.CoarserWidthMs}}) from store.rollup_mark)
        {{end}}
    ), times as (
        {{template "times of pieces"}} union all {{template "times of events"}}
    ), {{template "merge" .}}
);

create view attempts_by_{{.Name}} as
select epoch_ms(start_ms) as "time", provider, model, attempts, counted, successes, timeouts,
    100 * successes / nullif(counted, 0) as success_rate, p50_ms, p95_ms, total_ms, prompt_tokens, completion_tokens, cost_usd, latencies
from store.by_{{.Name}};
{{end}}

{{/* Partial aggregates of events without latencies: histogram() is four times slower than grouping the latencies by bin. */}}
{{define "sum events"}}
select store.floor_to(at_ms, {{.WidthMs}}) as start_ms, provider, model,
    count(*) as attempts, count(*) filter (counted) as counted,
    count(*) filter (counted and outcome = 'ok') as successes, count(*) filter (counted and outcome = 'timeout') as timeouts,
    sum(if(counted, ms, 0))::bigint as total_ms,
    coalesce(sum(prompt_tokens), 0)::bigint as prompt_tokens, coalesce(sum(completion_tokens), 0)::bigint as completion_tokens,
    sum(cost_usd) as cost_usd,
    null::struct(ms uinteger, n bigint)[] as latencies
{{end}}

{{define "times of events"}}
select at_ms, provider, model, store.bin(ms), 1 from events where counted and outcome = 'ok'
{{end}}

{{define "times of pieces"}}
select start_ms as at_ms, provider, model, unnest(latencies, recursive := true) from pieces
{{end}}

{{/* The end of a WITH clause that has defined `pieces` and `times`, and a SELECT of them as rows of the level. */}}
{{define "merge"}}
sums as (
    select store.floor_to(pieces.start_ms, {{.WidthMs}}) as start_ms, provider, model,
        sum(columns('^(attempts|counted|successes|timeouts|total_ms|prompt_tokens|completion_tokens)$'))::bigint, sum(cost_usd) as cost_usd
    from pieces group by all
), bins as (
    select store.floor_to(at_ms, {{.WidthMs}}) as start_ms, provider, model, ms, sum(n)::bigint as n from times group by all
), lists as (
    select start_ms, provider, model, list_sort(list({ms: ms, n: n})) as latencies from bins group by all
)
select sums.*, latencies, store.pick(latencies, 0.5) as p50_ms, store.pick(latencies, 0.95) as p95_ms
from sums left join lists using (start_ms, provider, model)
{{end}}

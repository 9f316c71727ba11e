-- Every change to a user's cases is made under one advisory lock for that user. `agent` does not refer to `agents`:
-- an agent that leaves the config and comes back keeps its cases.
create table longwatch.cases (
  id text primary key,
  seq bigint generated always as identity,
  agent text not null,
  user_id text not null references longwatch.users on delete cascade,
  kind text not null,
  -- What duplicates share: a tool, an error code, a release, or the hash of a report's words.
  key text not null,
  cause json not null,
  provenance text not null,
  reported_in text,
  status text not null default 'open',
  readiness text not null default 'gathering',
  missing json not null default '[]',
  -- Set while it is checks that are missing: their digest then. Only others, or a selection, make it ready.
  lacks_checks text,
  occurrences integer not null default 0,
  jobs integer not null default 0,
  score integer not null default 0,
  -- After a quiet or a fruitless attempt: it is not ready with fewer occurrences than this.
  ready_from integer not null default 0,
  -- Both outlast a claim. An abandoned case keeps its holder, so that the job cannot claim another.
  selected_at timestamptz,
  held_by text unique,
  deferred_until timestamptz,
  created_at timestamptz not null default clock_timestamp(),
  last_seen_at timestamptz not null default clock_timestamp(),
  closed_at timestamptz
);

create unique index on longwatch.cases (user_id, agent, kind, key) where closed_at is null;
create index on longwatch.cases (user_id, seq);
create index on longwatch.cases (user_id, agent) where readiness = 'ready' and status in ('open', 'selected');
create index on longwatch.cases (deferred_until) where status = 'deferred';

-- One row for each thing that was counted, so that nothing is counted twice. The newest are a case's evidence.
create table longwatch.case_sightings (
  job_id text not null references longwatch.jobs on delete cascade,
  id text not null,
  seq bigint generated always as identity,
  case_id text not null references longwatch.cases on delete cascade,
  kind text not null,
  refs json not null,
  at timestamptz not null default clock_timestamp(),
  primary key (job_id, id)
);

create index on longwatch.case_sightings (case_id, seq);

create table longwatch.case_records (
  seq bigint generated always as identity primary key,
  agent text not null,
  user_id text not null references longwatch.users on delete cascade,
  -- Null for a quiet, which is also recorded on each case that it changed.
  case_id text references longwatch.cases on delete cascade,
  type text not null,
  actor text not null,
  job_id text,
  reason json,
  until timestamptz,
  orientation json,
  request_id text,
  request_hash text,
  at timestamptz not null default clock_timestamp(),
  unique (user_id, request_id)
);

create index on longwatch.case_records (case_id, seq);
create index on longwatch.case_records (user_id, seq) where case_id is null;

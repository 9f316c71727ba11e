-- Whatever a user, a model or a tool wrote is in a `json` column. Unlike `text` and `jsonb`, that type keeps NUL,
-- half surrogate pairs and the order of keys. Its operators do not, so queries never look inside it.

create table longwatch.users (
  id text primary key,
  role text not null,
  time_zone text not null,
  created_at timestamptz not null default now()
);

insert into longwatch.users (id, role, time_zone) values ('admin', 'admin', 'UTC');

create table longwatch.tokens (
  hash text primary key,
  user_id text not null references longwatch.users on delete cascade,
  created_at timestamptz not null default now()
);

create table longwatch.agents (
  id text primary key,
  task_queue text not null,
  info json not null,
  -- Intervals count from here. Whole seconds, as Temporal's ticks are.
  anchor timestamptz not null default date_trunc('second', now())
);

create table longwatch.due_times (
  agent text not null references longwatch.agents on delete cascade,
  user_id text not null references longwatch.users on delete cascade,
  due_at timestamptz,
  primary key (agent, user_id)
);

create table longwatch.jobs (
  id text primary key,
  seq bigint generated always as identity,
  agent text not null,
  user_id text not null references longwatch.users,
  task_queue text not null,
  is_pass boolean not null,
  request_id text,
  request_hash text,
  capabilities json not null,
  budget json not null,
  -- For a sub-agent: the jobs above it, from the top down, and the call and the attempt of its parent that it serves.
  lineage text[] not null,
  parent_call_id text,
  parent_attempt integer,

  status text not null default 'running',
  -- The one run that may act for the job. Null until it has started.
  run_id text,
  attempt integer not null default 1,
  head text,
  summary_id text,
  prompted boolean not null,
  paused boolean not null default false,
  messages integer not null default 0,
  delivered integer not null default 0,
  last_interrupt integer not null default 0,
  setback json,
  -- Set once the provider has said that a request was too long for the window that we assumed.
  window_tokens integer,
  ending json,
  log_seq integer not null default 0,

  -- Every other figure includes the job's sub-agents. Their turns are counted apart, since `turns` numbers its own.
  turns integer not null default 0,
  sub_turns integer not null default 0,
  -- For a sub-agent: the last turn that it has taken out of the budgets above it.
  reserved_turn integer not null default 0,
  tokens double precision not null default 0,
  cost_usd double precision not null default 0,
  work_ms double precision not null default 0,
  estimated boolean not null default false,

  output json,
  error json,
  created_at timestamptz not null default now(),
  ended_at timestamptz,
  unique (user_id, request_id)
);

create index on longwatch.jobs (user_id, seq);
create index on longwatch.jobs (task_queue, seq) where ended_at is null;
create index on longwatch.jobs (task_queue) where ended_at is null and run_id is null;
create index on longwatch.jobs using gin (lineage) where parent_call_id is not null;
create unique index on longwatch.jobs (agent, user_id) where is_pass and ended_at is null;

create table longwatch.entries (
  id text primary key,
  job_id text not null references longwatch.jobs on delete cascade,
  parent_id text references longwatch.entries,
  -- Both are set on replies only.
  attempt integer,
  turn integer,
  accepted boolean not null,
  message json not null,
  -- The job's summary when this entry was made, which a fork from here starts with.
  summary_id text,
  unique (job_id, attempt, parent_id)
);

-- Stands in for an entry and all before it. Entries are shared with forks, so a job names the summary that it uses.
create table longwatch.summaries (
  id text primary key,
  job_id text not null references longwatch.jobs on delete cascade,
  through_id text not null references longwatch.entries,
  summary json not null
);

create table longwatch.calls (
  id text primary key,
  job_id text not null references longwatch.jobs on delete cascade,
  entry_id text not null references longwatch.entries on delete cascade,
  position integer not null,
  tool json not null,
  effect text not null,
  gated boolean not null,
  input json,
  args json,
  args_hash text,
  approved_hash text,
  edited boolean not null default false,
  -- The intent record: `runs` rises before the tool starts, and a write starts only while it is below `allowed_runs`.
  runs integer not null default 0,
  allowed_runs integer not null default 1,
  work_ms double precision not null default 0,
  output json,
  result json,
  -- The job ended while the outcome was unknown. A retry finds it out.
  unsettled boolean not null default false,
  unique (entry_id, position)
);

create index on longwatch.calls (job_id);

create table longwatch.approvals (
  id text primary key,
  seq bigint generated always as identity,
  job_id text not null references longwatch.jobs on delete cascade,
  user_id text not null,
  call_id text references longwatch.calls on delete cascade,
  kind text not null,
  status text not null default 'pending',
  reason text not null,
  tool text,
  args json,
  args_hash text,
  editable json not null,
  edited_args json,
  note json,
  decided_by json,
  created_at timestamptz not null default now(),
  expires_at timestamptz not null
);

create index on longwatch.approvals (job_id);
create index on longwatch.approvals (user_id, seq);
create index on longwatch.approvals (user_id, seq) where status = 'pending';
create unique index on longwatch.approvals (job_id, call_id) nulls not distinct where status = 'pending';

-- One row each time a command is sent. `id` is the sender's, and several rows may share it; `ref` is ours.
create table longwatch.interventions (
  ref text primary key,
  seq bigint generated always as identity,
  job_id text not null references longwatch.jobs on delete cascade,
  id text not null,
  payload json,
  issued_by json,
  via text not null,
  received_at timestamptz not null,
  signalled boolean not null,
  verdict json,
  -- For an injected message that was applied: its place among the job's messages.
  message_number integer
);

create index on longwatch.interventions (job_id, id);
create index on longwatch.interventions (received_at) where verdict is null and not signalled;

create table longwatch.log (
  job_id text not null references longwatch.jobs on delete cascade,
  seq integer not null,
  at timestamptz not null default clock_timestamp(),
  entry json not null,
  primary key (job_id, seq)
);

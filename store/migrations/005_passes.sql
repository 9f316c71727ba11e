alter table longwatch.jobs
  add column event_count integer not null default 0,
  -- The agent's prompt found nothing for the model.
  add column skips_model boolean not null default false,
  add column counters json,
  -- How often its `prompt` or `conclude` has been started without coming back.
  add column hook_tries integer not null default 0,
  -- A pass's limit on working time counts from its last retry.
  add column work_at_retry double precision not null default 0;

create index on longwatch.jobs (agent) where is_pass and ended_at is null and status = 'running';

-- What the agent's `prompt` and `conclude` have left for the commit that completes the job.
create table longwatch.drafts (
  job_id text primary key references longwatch.jobs on delete cascade,
  draft json not null
);

alter table longwatch.agents
  -- What an admin has set in place of the config's.
  add column settings json not null default '{}',
  -- Whether the agent's Schedule is paused is Temporal's to say. This is what it said last, or is about to be told.
  add column paused boolean not null default false,
  add column pause_wanted boolean,
  add column suspension json,
  add column key_failures integer not null default 0,
  -- They differ while the Schedule has yet to hear of a change.
  add column version integer not null default 1,
  add column synced_version integer not null default 0;

-- Where one agent stands with one user.
alter table longwatch.due_times rename to pass_states;

alter table longwatch.pass_states
  -- The user's own override.
  add column enabled boolean not null default true,
  add column schedule json,
  -- A look that is wanted between ticks: for an event, a backlog, a retry or a new user.
  add column wake_at timestamptz,
  -- When the events that keep putting `wake_at` off began to come.
  add column burst_at timestamptz,
  add column failures integer not null default 0,
  add column not_before timestamptz,
  -- Since when the user has had work, and the agent no room for it.
  add column queued_at timestamptz,
  -- The sweep that is asking about the user. If it dies, they are looked at again when its time is up.
  add column checking_by text,
  add column checking_until timestamptz,
  add column checked_at timestamptz,
  add column last_pass text,
  add column succeeded_at timestamptz,
  -- A failed pass that had acted, and so is carried on, not started over.
  add column resume_job text,
  add column state json;

create index on longwatch.pass_states (agent, due_at);
create index on longwatch.pass_states (agent, due_at) where schedule is not null;
create index on longwatch.pass_states (agent, wake_at) where wake_at is not null;
create index on longwatch.pass_states (agent, queued_at) where queued_at is not null;
create index on longwatch.pass_states (agent, checking_until) where checking_until is not null;

create table longwatch.events (
  id text primary key,
  seq bigint generated always as identity,
  user_id text not null references longwatch.users on delete cascade,
  source text not null,
  type text not null,
  external_id text,
  payload json not null,
  excerpt json not null,
  -- No agent took it when it came. One that is deployed later may.
  unrouted boolean not null,
  received_at timestamptz not null default now(),
  unique (user_id, source, external_id)
);

create index on longwatch.events (user_id, seq);
create index on longwatch.events (seq) where unrouted;

-- Where one agent stands with one event. It outlives the agent, as the record of its decision.
create table longwatch.event_states (
  event_id text not null references longwatch.events on delete cascade,
  agent text not null,
  user_id text not null,
  event_seq bigint not null,
  status text not null default 'waiting',
  job_id text,
  decision json,
  reason json,
  -- Each failed pass halves the batch that the event may be in, until it fails or succeeds alone.
  failures integer not null default 0,
  lone_failures integer not null default 0,
  batch_limit integer,
  first_failed_at timestamptz,
  last_failed_at timestamptz,
  primary key (event_id, agent)
);

create index on longwatch.event_states (agent, user_id, failures, event_seq) where status = 'waiting';
create index on longwatch.event_states (job_id);
create index on longwatch.event_states (user_id, status, event_seq);

create table longwatch.webhooks (
  id text primary key,
  seq bigint generated always as identity,
  user_id text not null references longwatch.users on delete cascade,
  kind text not null,
  source text not null,
  -- Kept as it is, since checking a signature needs it.
  secret text not null,
  created_at timestamptz not null default now()
);

create index on longwatch.webhooks (user_id, seq);

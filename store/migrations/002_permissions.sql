alter table longwatch.users
  add column seq bigint generated always as identity,
  -- Takes the place of the role's.
  add column daily_budget json;

alter table longwatch.tokens
  add column id text not null unique default 'tok_' || left(md5(gen_random_uuid()::text), 20),
  add column seq bigint generated always as identity,
  add column label json;

create index on longwatch.tokens (user_id, seq);

-- The groups and roles of each installation's config, so that the API needs none of the user's code.
create table longwatch.policies (
  task_queue text primary key,
  policy json not null
);

create table longwatch.standing_rules (
  id text primary key,
  seq bigint generated always as identity,
  user_id text not null references longwatch.users on delete cascade,
  agent text not null,
  tool text not null,
  args json not null,
  vary json not null,
  asked_by json not null,
  hash text not null,
  approval_id text not null,
  created_at timestamptz not null default now(),
  unique (user_id, agent, tool, hash)
);

alter table longwatch.jobs
  -- Both include the job's sub-agents.
  add column parks integer not null default 0,
  add column wait_ms double precision not null default 0,
  -- The cap on parks counts from the last retry.
  add column parks_at_retry integer not null default 0,
  -- What the last park was counted for, so that all that one reply asks is one park.
  add column parked_for text,
  add column waiting_since timestamptz;

-- Parks that are over were not counted. One that is under way is.
update longwatch.jobs j set parks = 1, parked_for = 'reply ' || head, waiting_since = pending.since
from (select job_id, min(created_at) as since from longwatch.approvals where status = 'pending' group by job_id) pending
where pending.job_id = j.id;

alter table longwatch.calls
  add column preview json,
  -- Who gave the approval in `approved_hash`.
  add column approver json;

update longwatch.calls set approver = '{"kind":"operator"}' where approved_hash is not null;

alter table longwatch.approvals
  add column risk json,
  add column preview json,
  add column approvers text[],
  add column offers_always boolean not null default false,
  -- The agent's approver in code has yet to answer or to pass.
  add column consulting boolean not null default false,
  add column edited_args_hash text,
  add column answers json,
  add column stranded json,
  add column decided_at timestamptz;

update longwatch.approvals a set edited_args_hash = c.args_hash
from longwatch.calls c where c.id = a.call_id and a.edited_args is not null;

create index on longwatch.approvals using gin (approvers) where approvers is not null;

-- Counters by UTC day. A job's own, without its sub-agents', which have rows of their own.
create table longwatch.usage (
  user_id text not null references longwatch.users on delete cascade,
  day date not null,
  agent text not null,
  seq bigint generated always as identity,
  started integer not null default 0,
  completed integer not null default 0,
  failed integer not null default 0,
  cancelled integer not null default 0,
  tokens double precision not null default 0,
  cost_usd double precision not null default 0,
  parks integer not null default 0,
  wait_ms double precision not null default 0,
  primary key (user_id, day, agent)
);

create index on longwatch.usage (seq);

-- What an agent and its sub-agents spent for all users. In shards, or all its jobs would queue for one row.
create table longwatch.agent_spend (
  agent text not null,
  day date not null,
  shard integer not null,
  tokens double precision not null,
  cost_usd double precision not null,
  primary key (agent, day, shard)
);

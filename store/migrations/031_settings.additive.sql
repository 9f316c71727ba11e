-- Values of the settings that an agent declares: one row for everyone, and one for each user who has their own.
-- A deploy changes no value, so one that the next config refuses applies again after a rollback.
create table longwatch.agent_settings (
  seq bigint generated always as identity primary key,
  agent text not null references longwatch.agents on delete cascade,
  -- Null for everyone.
  user_id text references longwatch.users on delete cascade,
  stored json not null,
  -- By name, why a worker found a value not to fit.
  problems json not null,
  -- The names of the values that were stored while no worker could check them.
  unchecked text[] not null,
  -- A worker should check the values again.
  is_due boolean not null default true,
  -- Checks that were begun and have not ended, and when the last one began.
  open_tries integer not null,
  tried_at timestamptz not null default now()
);

create unique index on longwatch.agent_settings (agent) where user_id is null;
create unique index on longwatch.agent_settings (user_id, agent) where user_id is not null;
create index on longwatch.agent_settings (agent, seq) where is_due or open_tries > 0;

create table longwatch.setting_changes (
  seq bigint generated always as identity primary key,
  agent text not null references longwatch.agents on delete cascade,
  user_id text references longwatch.users on delete cascade,
  name text not null,
  before json,
  after json,
  changed_by text references longwatch.users on delete set null,
  changed_at timestamptz not null default now()
);

create index on longwatch.setting_changes (agent, user_id, seq);
create index on longwatch.setting_changes (user_id) where user_id is not null;
create index on longwatch.setting_changes (changed_by);

-- Values that someone wants to store, while the API waits a few seconds for a worker to check them.
-- One that was taken and never answered stays for a while, as the record of a lost try.
create table longwatch.setting_proposals (
  id text primary key,
  agent text not null references longwatch.agents on delete cascade,
  proposed_by text not null references longwatch.users on delete cascade,
  proposed json not null,
  -- A worker has begun to check them.
  is_taken boolean not null default false,
  -- Null until a worker has answered.
  problems json,
  created_at timestamptz not null default now()
);

-- The settings that a call, or a whole investigation, began with.
create table longwatch.setting_pins (
  job_id text not null references longwatch.jobs on delete cascade,
  -- The id of the call, or of the job itself.
  holder text not null,
  pin json not null,
  primary key (job_id, holder)
);

-- The notices that a job's log already has.
create table longwatch.setting_notices (
  job_id text not null references longwatch.jobs on delete cascade,
  digest text not null,
  primary key (job_id, digest)
);

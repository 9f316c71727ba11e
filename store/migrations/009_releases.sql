-- Never changed once written. None of these tables refers to `agents`: an agent that leaves the config and comes back keeps them.
create table longwatch.releases (
  agent text not null,
  id text not null,
  seq bigint generated always as identity,
  files json not null,
  -- 'config' or 'maintenance', with the release that it was made from and the job that made it.
  origin text not null,
  parent_id text,
  job_id text,
  created_at timestamptz not null default now(),
  primary key (agent, id)
);

create table longwatch.release_heads (
  agent text primary key,
  release_id text not null,
  -- Rises at every activation. Whoever activates names the one that they saw.
  epoch integer not null,
  -- The release that the last deploy's config has.
  config_id text not null,
  foreign key (agent, release_id) references longwatch.releases
);

create table longwatch.activations (
  agent text not null,
  epoch integer not null,
  release_id text not null,
  previous_id text,
  cause text not null,
  actor json,
  job_id text,
  note json,
  scores json,
  -- For a self-made release: what it is held to, and how it has done.
  probation json,
  at timestamptz not null default clock_timestamp(),
  primary key (agent, epoch),
  foreign key (agent, release_id) references longwatch.releases
);

create index on longwatch.activations (job_id) where job_id is not null;

-- A job from before releases has none, and takes the words of its worker's config.
alter table longwatch.jobs
  add column release_id text,
  add column is_observed boolean not null default false;

-- How the jobs of an agent with `maintenance` came out. It holds no content.
create table longwatch.release_outcomes (
  job_id text primary key references longwatch.jobs on delete cascade,
  -- The job's own, which orders them by when they started.
  seq bigint not null,
  agent text not null,
  release_id text not null,
  has_failed boolean not null,
  is_troubled boolean not null
);

create index on longwatch.release_outcomes (agent, release_id, seq);

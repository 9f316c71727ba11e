-- Never changed once written. Nothing here refers to `agents`: an agent that leaves the config and comes back keeps them.
create table longwatch.orientations (
  id text primary key,
  seq bigint generated always as identity,
  scope_key text not null,
  scope json not null,
  -- Set in a job's scope.
  job_id text references longwatch.jobs on delete cascade,
  text json not null,
  mode text not null,
  placement text not null,
  sources json not null,
  parent_id text,
  author_user text not null references longwatch.users,
  author_job text,
  staged_at timestamptz not null default clock_timestamp()
);

create index on longwatch.orientations (scope_key, seq);
create index on longwatch.orientations (author_user);
create index on longwatch.orientations (job_id) where job_id is not null;

-- The links of the chains. A row is also the receipt that its operation id gives again.
create table longwatch.orientation_adoptions (
  revision_id text primary key references longwatch.orientations on delete cascade,
  parent_id text,
  position integer not null,
  delivery text not null,
  actor_user text not null references longwatch.users,
  actor_job text,
  operation_id text not null,
  adopted_at timestamptz not null default clock_timestamp(),
  unique nulls not distinct (actor_user, operation_id, actor_job)
);

create table longwatch.orientation_heads (
  scope_key text primary key,
  head_id text not null references longwatch.orientations on delete cascade,
  position integer not null,
  -- What models are sent. It stays behind the head after a stored-only adoption, and is null after a withdrawal.
  live_id text references longwatch.orientations on delete cascade
);

-- The revisions that the job's last turn saw, so that its log can say when they change.
alter table longwatch.jobs add column seen_orientation text[] not null default '{}';

-- The one Temporal namespace that runs an installation's jobs and Schedules.
create table longwatch.namespaces (
  task_queue text primary key,
  -- Temporal's own id for it. A namespace of the same name has another id on another server, or once Temporal is emptied.
  namespace_id text not null,
  -- Its name and address, for messages.
  location text not null,
  -- When a worker is next to compare the live jobs with their workflows.
  check_at timestamptz not null default now(),
  -- The last events of a few workflows. If Temporal no longer has them, it was restored from an older backup.
  checkpoints json not null default '[]',
  -- When a workflow or a Schedule was last found missing.
  lost_at timestamptz
);

-- Which namespace each running worker is connected to.
create table longwatch.namespace_workers (
  id text primary key,
  task_queue text not null,
  namespace_id text not null,
  seen_at timestamptz not null default now(),
  -- When Temporal last gave the worker that id. Unlike `seen_at`, it stands still while Temporal is down.
  confirmed_at timestamptz not null default now()
);

alter table longwatch.jobs
  -- The attempt that replaced a lost workflow, and the runs that were lost in a row before it, one for each attempt.
  add column recovered_attempt integer,
  add column lost_run_ids text[];

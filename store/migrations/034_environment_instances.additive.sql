-- Each instance of an environment that may exist. The row is written before the instance is created, and deleted after
-- it is destroyed. It outlives its job, so that the instance of a deleted job is still destroyed.
create table longwatch.environment_instances (
  id text primary key,
  job_id text references longwatch.jobs on delete set null,
  task_queue text not null,
  -- The environment's name.
  environment text not null,
  -- The workspace lease under which it is in use. Null while it is suspended.
  holder text,
  -- Set once it must never be used again: the time of the next try to destroy it.
  destroy_at timestamptz
);

create index on longwatch.environment_instances (job_id);

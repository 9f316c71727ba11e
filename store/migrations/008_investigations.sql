-- Also the type of the job's workflow.
alter table longwatch.jobs add column kind text not null default 'job';

-- Evidence is as old as the result that it came from, however much later a worker reads that.
alter table longwatch.calls add column settled_at timestamptz;

-- Its receipts are in the job's log.
create table longwatch.investigations (
  job_id text primary key references longwatch.jobs on delete cascade,
  state json not null,
  -- What is known at the start, until the first step has taken it in.
  given json,
  -- The machine's last command, the call that carries it out once there is one, and when that may be made.
  command json,
  call_id text references longwatch.calls on delete cascade,
  not_before timestamptz
);

create table longwatch.experience (
  agent text not null,
  user_id text not null references longwatch.users on delete cascade,
  subject_hash text not null,
  action text not null,
  -- In millionths, as of `at`.
  strikes double precision not null,
  at timestamptz not null,
  primary key (agent, user_id, subject_hash, action)
);

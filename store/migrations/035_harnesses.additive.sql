-- The gate has let the call through, and the loop that made it will run the tool itself.
alter table longwatch.calls add column left_to_caller boolean not null default false;

-- What a harness's job keeps between the runs of its harness.
create table longwatch.harness_jobs (
  job_id text primary key references longwatch.jobs on delete cascade,
  -- Rises when a run starts or is found lost. Only the run with this number may write.
  run integer not null,
  is_running boolean not null,
  -- The job's attempt when its last run started. Null once that run has ended, or a new attempt has replaced a lost one.
  attempt integer,
  -- The prompt that is being answered. Null once it has been.
  prompt json,
  -- `{ value }`, with what the harness last saved.
  state json,
  -- The number of the last injected message that the harness has handled.
  handled_messages integer not null,
  -- Digests of what the harness has said about this prompt.
  said text[] not null
);

create table longwatch.harness_calls (
  job_id text not null references longwatch.jobs on delete cascade,
  key text not null,
  seq bigint generated always as identity,
  call_id text not null unique references longwatch.calls on delete cascade,
  -- A digest of the tool's name and of the arguments as the harness gave them.
  request_hash text not null,
  -- The last run that made this call.
  run integer not null,
  -- The harness got the result, and saved or answered afterwards.
  is_handled boolean not null default false,
  primary key (job_id, key)
);

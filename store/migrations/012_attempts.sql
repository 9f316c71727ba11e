-- Its agent is a maintainer.
alter table longwatch.jobs add column is_attempt boolean not null default false;

-- The records from which a maintenance job's verdict is read.
create table longwatch.attempts (
  job_id text primary key references longwatch.jobs on delete cascade,
  seq bigint generated always as identity,
  case_id text not null,
  -- The agent under repair, and its release and epoch when the attempt began.
  agent text not null,
  base_id text not null,
  base_epoch integer not null,
  -- What would be needed to go on, if it could not begin.
  missing json,
  -- Its workspace: the files that differ from the base, and the calls that wrote them.
  workspace json not null,
  -- Each candidate that was checked, with what came of it.
  checked json not null,
  verdict text
);

create index on longwatch.attempts (case_id);
create index on longwatch.attempts (agent, base_id, seq);

-- So that a comparison which loses its worker pays for no trial twice, and cannot be run again for better luck.
create table longwatch.trials (
  job_id text not null references longwatch.jobs on delete cascade,
  key text not null,
  trial json not null,
  primary key (job_id, key)
);

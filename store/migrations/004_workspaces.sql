-- Every change to a job's files is made under the lock of its row here, which is taken before the job's own.
create table longwatch.workspaces (
  job_id text primary key references longwatch.jobs on delete cascade,
  -- The one local folder that may run commands and save what they wrote. Once `held_until` passes, anyone may end that.
  holder text,
  held_until timestamptz,
  -- A command is running there.
  busy boolean not null default false,
  -- Requests for the holder to save, and the last one that it has met.
  asked integer not null default 0,
  answered integer not null default 0,
  -- The holder is to end its background processes, and let go once no command runs.
  must_leave boolean not null default false,
  -- What happened between commands, for the model to read with the next one's result.
  notes json not null default '[]'
);

-- Each entry's parent folder has a row too. A link's content is its target.
create table longwatch.workspace_files (
  job_id text not null references longwatch.workspaces on delete cascade,
  path text collate "C" not null,
  kind text not null,
  executable boolean not null,
  size integer not null,
  hash text not null,
  content bytea not null,
  primary key (job_id, path)
);

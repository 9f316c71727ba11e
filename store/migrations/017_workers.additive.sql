-- What each worker says about itself. A worker from before this table has no row.
create table longwatch.workers (
  -- Also its identity in Temporal.
  id text primary key,
  task_queue text not null,
  fingerprint json not null,
  seen_at timestamptz not null default now(),
  is_stopped boolean not null default false
);

-- The config of the last worker that published and has a row above.
create table longwatch.published_configs (
  task_queue text primary key,
  fingerprint json not null,
  -- Of the rows that it published. They no longer match once an older worker has published over them.
  rows_digest text not null
);

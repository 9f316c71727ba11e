-- What other workers need to know of a worker's config, to hand it steps and to apply its rules.
alter table longwatch.workers
  add column started_at timestamptz not null default now(),
  add column config_id text,
  -- Since when workers have run this config, restarts aside. The config with the latest time is the newest.
  add column config_since timestamptz,
  add column outline json;

alter table longwatch.agents
  -- The config that published it. Null if it is retired, or if only older builds have published it.
  add column config_id text,
  -- When it left the last live config. Its settings and its users' pass states are kept.
  add column retired_at timestamptz;

alter table longwatch.published_configs add column config_id text;

-- The job's wait for a worker that has its agent: when it began, and when a worker last found none.
alter table longwatch.jobs
  add column worker_wait_since timestamptz,
  add column worker_wait_seen_at timestamptz;

-- An older build deletes the agents that its config lacks, and their state with them. This retires them instead.
create function longwatch.retire_instead_of_deleting() returns trigger language plpgsql as $$
begin
  if current_setting('longwatch.deleting_agents', true) = 'on' then return old; end if;
  update longwatch.agents set retired_at = now(), config_id = null where id = old.id and retired_at is null;
  return null;
end $$;

create trigger retire_instead_of_deleting before delete on longwatch.agents
  for each row execute function longwatch.retire_instead_of_deleting();

-- Publishing an agent brings it back, also in a build that does not know `retired_at`.
create function longwatch.end_retirement() returns trigger language plpgsql as $$
begin
  new.retired_at := null;
  return new;
end $$;

create trigger end_retirement before update of info on longwatch.agents
  for each row execute function longwatch.end_retirement();

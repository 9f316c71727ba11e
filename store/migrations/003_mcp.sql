-- What an MCP server offered at one time. Jobs share a row, which never changes.
create table longwatch.mcp_listings (
  hash text primary key,
  tools json not null
);

-- For jobs that start while the server is away.
create table longwatch.mcp_last_listings (
  task_queue text not null,
  server text not null,
  listing text not null references longwatch.mcp_listings,
  primary key (task_queue, server)
);

create table longwatch.mcp_pins (
  job_id text not null references longwatch.jobs on delete cascade,
  server text not null,
  -- Null while the job goes on without this server's tools.
  listing text references longwatch.mcp_listings,
  -- Set by a call that found its tool changed. It takes the place of `listing` at the next turn.
  next_listing text references longwatch.mcp_listings,
  primary key (job_id, server)
);

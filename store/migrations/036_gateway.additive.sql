-- The job makes one call for an MCP client.
alter table longwatch.jobs add column is_gateway_call boolean not null default false;

-- What an MCP client asked for. A worker later validates it, and adds the row in `calls` that has the same id.
create table longwatch.gateway_calls (
  call_id text primary key,
  seq bigint generated always as identity,
  job_id text not null unique references longwatch.jobs on delete cascade,
  -- Of the user, the agent, the tool and the arguments.
  request_hash text not null,
  tool text not null,
  -- The arguments, as JSON.
  input text not null,
  -- When its result was first sent to a connected client.
  sent_at timestamptz,
  is_acknowledged boolean not null default false
);
create index on longwatch.gateway_calls (request_hash, seq);

-- The sources of untrusted content that a user's MCP clients have been sent.
create table longwatch.gateway_users (
  user_id text primary key references longwatch.users on delete cascade,
  untrusted text[] not null default '{}',
  used_at timestamptz not null default now()
);

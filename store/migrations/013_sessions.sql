-- The console's sessions and one-time links. Both stand for the token that made them, and go when it does.
create table longwatch.sessions (
  hash text primary key,
  kind text not null check (kind in ('session', 'link')),
  token_id text not null references longwatch.tokens (id) on delete cascade,
  created_at timestamptz not null default clock_timestamp(),
  expires_at timestamptz not null
);

create index on longwatch.sessions (token_id);

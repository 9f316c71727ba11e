-- What each installation's config says of notifications, less its secrets, so that the API needs none of the user's code.
create table longwatch.notification_settings (
  task_queue text primary key,
  settings json not null,
  published_at timestamptz not null default clock_timestamp()
);

create table longwatch.notifications (
  id text primary key,
  seq bigint generated always as identity,
  user_id text not null references longwatch.users on delete cascade,
  task_queue text not null,
  kind text not null,
  title json not null,
  body json not null,
  agent text,
  job_id text references longwatch.jobs on delete cascade,
  approval_id text references longwatch.approvals on delete cascade,
  -- Both are set by the tool only. Its limit and its holding go by the top job of the family.
  call_id text unique,
  top_job_id text,
  held boolean not null,
  created_at timestamptz not null default now(),
  read_at timestamptz
);

create index on longwatch.notifications (user_id, seq);
create index on longwatch.notifications (user_id, seq) where read_at is null;
create index on longwatch.notifications (user_id, created_at) where kind = 'test';
create index on longwatch.notifications (top_job_id) where top_job_id is not null;

create table longwatch.channels (
  id text primary key,
  seq bigint generated always as identity,
  user_id text not null references longwatch.users on delete cascade,
  type text not null,
  label json,
  kinds text[] not null,
  -- Where it points, with its secrets. Null once it is removed: the row stays, so that its deliveries still count.
  target json,
  -- A worker sends only under the channel's lease, and the back-off is the channel's too, so its queue waits as one.
  lease text,
  leased_until timestamptz,
  retry_at timestamptz,
  -- These three are reset by a delivery.
  failures integer not null default 0,
  error text,
  owner_told boolean not null default false,
  created_at timestamptz not null default now()
);

create index on longwatch.channels (user_id, seq);

-- The outbox. Every counter is a count of these rows.
create table longwatch.deliveries (
  notification_id text not null references longwatch.notifications on delete cascade,
  channel_id text not null references longwatch.channels on delete cascade,
  seq bigint generated always as identity,
  task_queue text not null,
  status text not null default 'pending',
  attempts integer not null default 0,
  error text,
  created_at timestamptz not null default now(),
  ended_at timestamptz,
  primary key (notification_id, channel_id)
);

create index on longwatch.deliveries (task_queue, channel_id) where status = 'pending';
create index on longwatch.deliveries (channel_id, status);

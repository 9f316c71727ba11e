-- The last try of a turn that a busy worker handed back, so that the next try is not taken for one after a lost worker.
alter table longwatch.jobs add column turned_away text;

-- The line for a model that has a limit on calls at once. A ticket that its worker stops renewing is dropped.
create table longwatch.model_tickets (
  id text primary key,
  seq bigint generated always as identity,
  line text not null,
  user_id text not null references longwatch.users on delete cascade,
  -- Each user has one ticket in a round, and a newcomer joins the round that is being served.
  round bigint not null,
  is_called boolean not null,
  expires_at timestamptz not null
);

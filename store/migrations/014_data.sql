-- Deleting a row looks up whatever refers to it.
create index on longwatch.entries (parent_id);
create index on longwatch.summaries (job_id);
create index on longwatch.summaries (through_id);
create index on longwatch.approvals (call_id);
create index on longwatch.investigations (call_id);
create index on longwatch.notifications (job_id);
create index on longwatch.notifications (approval_id);
create index on longwatch.pass_states (user_id);
create index on longwatch.experience (user_id);
create index on longwatch.note_owners (user_id);
create index on longwatch.orientation_heads (head_id);
create index on longwatch.orientation_heads (live_id);
create index on longwatch.mcp_pins (listing);
create index on longwatch.mcp_pins (next_listing) where next_listing is not null;

-- What retention walks.
create index on longwatch.jobs (seq, ended_at) where ended_at is not null and parent_call_id is null;
create index on longwatch.events (seq, received_at);
create index on longwatch.notifications (seq, created_at);

alter table longwatch.jobs
  -- For a follow-up or a fork: the job that owns the entry which it builds on. That one is always the older.
  add column base_job text references longwatch.jobs,
  -- It was live or could be retried when a backup was taken, and that backup was restored.
  add column is_restored boolean not null default false;

update longwatch.jobs j set base_job = base.job_id
from (select job_id, parent_id as id from longwatch.entries union all select id, head from longwatch.jobs) used
  join longwatch.entries base on base.id = used.id and base.job_id <> used.job_id
where j.id = used.job_id;

create index on longwatch.jobs (base_job) where base_job is not null;

-- When a worker last had it in hand, and so might yet pin it.
alter table longwatch.mcp_listings add column seen_at timestamptz not null default now();

-- A revision that was adopted for others outlives its author and whoever adopted it.
alter table longwatch.orientations drop constraint orientations_author_user_fkey;
alter table longwatch.orientation_adoptions drop constraint orientation_adoptions_actor_user_fkey;
-- The user, in a user's scope.
create index on longwatch.orientations ((scope_key::jsonb ->> 2));

alter table longwatch.users add column is_leaving boolean not null default false;
create index on longwatch.users (seq) where is_leaving;

-- However a job comes to life, for a user who is being deleted it is cancelled before it can start anything.
create function longwatch.cancel_if_user_is_leaving() returns trigger language plpgsql as $$
begin
  if (select is_leaving from longwatch.users where id = new.user_id for key share) then
    new.ending := '{"status":"cancelled","error":{"code":"cancelled","message":"Its user is being deleted."}}';
  end if;
  return new;
end $$;

create trigger cancel_if_user_is_leaving before insert or update of ended_at on longwatch.jobs
  for each row when (new.ended_at is null) execute function longwatch.cancel_if_user_is_leaving();

-- When a restored backup showed a pass as due, or events as waiting.
alter table longwatch.pass_states add column restored_at timestamptz;

-- A relation gets a new oid when it is restored from a dump, and these copies of the old ones do not.
create sequence longwatch.origin_mark;
create table longwatch.origin (jobs_oid bigint not null, mark_oid bigint not null);
insert into longwatch.origin
values ('longwatch.jobs'::regclass::oid::bigint, 'longwatch.origin_mark'::regclass::oid::bigint);

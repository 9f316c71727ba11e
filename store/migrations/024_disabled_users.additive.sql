alter table longwatch.users add column disabled boolean not null default false;
create index on longwatch.users (id) where disabled;
create index on longwatch.jobs (task_queue) where ended_at is null and ending is not null;

-- However a job comes to life, and whichever build starts it, for a disabled user it ends before it can start anything.
-- A new job is cancelled, so that an older build counts no failure against it. A retried job can be retried again.
create function longwatch.stop_if_user_is_disabled() returns trigger language plpgsql as $$
begin
  if (select disabled from longwatch.users where id = new.user_id for key share) then
    new.ending := case tg_op
      when 'INSERT' then '{"status":"cancelled","error":{"code":"cancelled","message":"Its user is disabled."}}'
      else '{"status":"failed","error":{"code":"user_disabled","message":"an admin disabled its user. Retry the job once they are enabled."}}'
    end;
  end if;
  return new;
end $$;

create trigger stop_if_user_is_disabled before insert or update of ended_at on longwatch.jobs
  for each row when (new.ended_at is null and new.ending is null) execute function longwatch.stop_if_user_is_disabled();

-- The start of the job's prompt, or '' if it has none. While it is null, a reader takes it from the log.
alter table longwatch.jobs add column prompt_excerpt text;

-- Usage counts a job once, by its latest outcome. Older builds also counted each failure that a retry followed.
-- This runs while `jobs` is locked, so it covers only the 30 days that the console charts, and at most 10,000 jobs.
with suspects as (
  select id, user_id, agent, status from longwatch.jobs j
  where attempt > 1 and coalesce(ended_at, now()) > now() - interval '30 days' and exists (
    select from longwatch.usage u where (u.user_id, u.agent) = (j.user_id, j.agent) and u.failed > 0
      and u.day >= (greatest(j.created_at, now() - interval '30 days') at time zone 'UTC')::date
      and u.day <= (coalesce(j.ended_at, now()) at time zone 'UTC')::date)
  order by seq desc limit 10000
), extra as (
  select j.user_id, j.agent, (failure.at at time zone 'UTC')::date as day, count(*) as failed
  from suspects j, lateral (
    -- The size is known without reading a large entry. A job that is still failed keeps its last failure.
    select at from longwatch.log
    where job_id = j.id and case when pg_column_size(entry) < 2000 and pg_column_compression(entry) is null
      then entry::text like '{"type":"end","status":"failed"%' end
    order by seq desc offset (j.status = 'failed')::integer
  ) failure
  where failure.at > now() - interval '30 days' group by 1, 2, 3
)
update longwatch.usage u set failed = greatest(0, u.failed - extra.failed)
from extra where (u.user_id, u.agent, u.day) = (extra.user_id, extra.agent, extra.day);

-- The start of the job's prompt, or '' if it has none. While it is null, a reader takes it from the log.
alter table longwatch.jobs add column prompt_excerpt text;

-- Usage counts a job once, by its latest outcome. Older builds also counted each ending that a retry followed.
with endings as (
  select j.user_id, j.agent, (l.at at time zone 'UTC')::date as day,
    substring(left(l.entry::text, 40) from '"status":"(\w+)"') as status,
    j.ended_at is null or lead(l.seq) over (partition by j.id order by l.seq) is not null as was_retried
  from longwatch.jobs j join longwatch.log l on l.job_id = j.id
  where j.attempt > 1 and l.entry::text like '{"type":"end"%'
), extra as (
  select user_id, agent, day, count(*) filter (where status = 'completed') as completed,
    count(*) filter (where status = 'failed') as failed, count(*) filter (where status = 'cancelled') as cancelled
  from endings where was_retried group by user_id, agent, day
)
update longwatch.usage u set completed = greatest(0, u.completed - extra.completed),
  failed = greatest(0, u.failed - extra.failed), cancelled = greatest(0, u.cancelled - extra.cancelled)
from extra where (u.user_id, u.agent, u.day) = (extra.user_id, extra.agent, extra.day);

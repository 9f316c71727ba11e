import { digest } from '../../core/kernel/base/ids.js';
import { learn, type Experience, type Lesson, type ExperienceSettings } from '../../core/investigations/experience.js';
import { onlyRow, type Sql } from '../kernel/base/database.js';
import type { JobRow } from '../kernel/jobs/jobs.js';

/** Experience is kept for each user, because the same subject name may mean different things to different users. */
function about(sql: Sql, job: JobRow, subject: string) {
  return sql`agent = ${job.agent} and user_id = ${job.userId} and subject_hash = ${digest(subject.toWellFormed())}`;
}

export async function loadExperience(sql: Sql, job: JobRow, subject: string): Promise<Map<string, Experience>> {
  const rows = await sql<{ action: string; strikes: number; at: Date }[]>`
    select action, strikes, at from longwatch.experience where ${about(sql, job, subject)}`;
  return new Map(rows.map(({ action, strikes, at }) => [action, { strikes, at: at.getTime() }]));
}

type NewLesson = { subject: string; memory: ExperienceSettings; lesson: Lesson; now: number };

export async function recordLesson(sql: Sql, job: JobRow, { subject, memory, lesson, now }: NewLesson): Promise<void> {
  const which = sql`${about(sql, job, subject)} and action = ${lesson.action}`;
  if (lesson.wasUseful) {
    await sql`delete from longwatch.experience where ${which}`;
    return;
  }
  // The no-op update locks the row, because another investigation of the subject may be recording a lesson too.
  const { strikes, at } = await onlyRow(sql<{ strikes: number; at: Date }[]>`
    insert into longwatch.experience (agent, user_id, subject_hash, action, strikes, at)
    values (${job.agent}, ${job.userId}, ${digest(subject.toWellFormed())}, ${lesson.action}, 0, ${new Date(now)})
    on conflict (agent, user_id, subject_hash, action) do update set at = experience.at returning strikes, at`);
  const learnt = learn({ strikes, at: at.getTime() }, memory, lesson, now);
  await sql`update longwatch.experience set strikes = ${learnt.strikes}, at = ${new Date(learnt.at)} where ${which}`;
}

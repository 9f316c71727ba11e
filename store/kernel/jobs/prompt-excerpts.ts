import { decodeStringStart, excerptOf } from '../../../core/kernel/jobs/excerpts.js';
import { isTransient, type Sql } from '../base/database.js';
import type { StoredJob } from './jobs.js';

/** Log entries are matched as text, because Postgres's JSON operators reject some of them. */
const USER_MESSAGE = '{"type":"message","role":"user","text":"';
/** Only commands and notices can come before the prompt. */
const FIRST_ENTRIES = 100;
const READ_CHARS = 4000;

/**
 * Gives `promptExcerpt` to the rows that lack it: those whose agent wrote the prompt, and those from older builds.
 * Postgres must decompress a whole prompt to read its start, so the excerpt is stored for the next reader.
 */
export async function fillPromptExcerpts(sql: Sql, jobs: StoredJob[]): Promise<void> {
  const lacking = jobs.filter(({ prompted, promptExcerpt }) => prompted && promptExcerpt === null);
  if (lacking.length === 0) return;
  const ids = lacking.map(({ id }) => id);
  const prompts = await sql<{ id: string; start: string }[]>`
    select id, start from unnest(${ids}::text[]) id, lateral (
      select substr(entry::text, ${USER_MESSAGE.length + 1}::int, ${READ_CHARS}::int) as start from longwatch.log
      where job_id = id and seq <= ${FIRST_ENTRIES} and starts_with(entry::text, ${USER_MESSAGE}) order by seq limit 1) first`;
  const starts = new Map(prompts.map(({ id, start }) => [id, start]));
  for (const job of lacking) job.promptExcerpt = excerptOf(decodeStringStart(starts.get(job.id) ?? ''));

  // A read must not wait for a job's lock, or fail because Postgres takes no writes.
  await sql`
    update longwatch.jobs j set prompt_excerpt = found.excerpt
    from unnest(${ids}::text[], ${lacking.map(({ promptExcerpt }) => promptExcerpt)}::text[]) found (id, excerpt)
    where j.id = found.id
      and j.id = any(array(select id from longwatch.jobs where id = any(${ids}::text[]) for no key update skip locked))`.catch(
    (error: unknown) => {
      if (!isTransient(error)) throw error;
    },
  );
}

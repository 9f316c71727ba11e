import type { Conclusion } from '../../../core/kernel/agents/contexts.js';
import { json, type Sql } from '../base/database.js';
import type { JobRow } from './jobs.js';

/** What `prompt` and `conclude` returned, kept until the job ends. It is not in the job's row, which every step reads. */
export interface Draft {
  memo?: unknown;
  conclusion?: Conclusion;
}

export async function saveDraft(sql: Sql, job: JobRow, draft: Draft): Promise<void> {
  await sql`
    insert into longwatch.drafts (job_id, draft) values (${job.id}, ${json(sql, draft)})
    on conflict (job_id) do update set draft = excluded.draft`;
}

export async function getDraft(sql: Sql, job: JobRow): Promise<Draft> {
  return (await sql<{ draft: Draft }[]>`select draft from longwatch.drafts where job_id = ${job.id}`)[0]?.draft ?? {};
}

export async function takeDraft(sql: Sql, job: JobRow): Promise<Draft> {
  const [row] = await sql<{ draft: Draft }[]>`delete from longwatch.drafts where job_id = ${job.id} returning draft`;
  return row?.draft ?? {};
}

// What jobs keep about settings: the values that a call or an investigation began with, and the notices in their logs.
import { digest } from '../../core/kernel/base/ids.js';
import type { Pin } from '../../core/settings/contracts.js';
import { firstRow, json, onlyRow, type Sql } from '../kernel/base/database.js';
import { logInsert } from '../kernel/jobs/log.js';

export async function findPin(sql: Sql, jobId: string, holder: string): Promise<Pin | undefined> {
  const row = await firstRow(sql<{ pin: Pin }[]>`
    select pin from longwatch.setting_pins where job_id = ${jobId} and holder = ${holder}`);
  return row?.pin;
}

/** Returns the pin that is stored, which is another one if an earlier try of the step stored it first. */
export async function savePin(sql: Sql, jobId: string, holder: string, pin: Pin): Promise<Pin> {
  const row = await onlyRow(sql<{ pin: Pin }[]>`
    insert into longwatch.setting_pins as pins (job_id, holder, pin) values (${jobId}, ${holder}, ${json(sql, pin)})
    on conflict (job_id, holder) do update set pin = pins.pin returning pin`);
  return row.pin;
}

/** Logs the message unless the job's log has it already. It is one statement that locks the job, so it needs no transaction. */
export async function logNoticeOnce(sql: Sql, jobId: string, message: string): Promise<void> {
  await sql`
    with noted as (
      insert into longwatch.setting_notices (job_id, digest)
      select id, ${digest(message)} from longwatch.jobs where id = ${jobId} for no key update
      on conflict do nothing returning job_id),
    job as (update longwatch.jobs set log_seq = log_seq + 1 where id = (select job_id from noted) returning id, log_seq)
    ${logInsert(sql, jobId, [{ type: 'progress', code: 'setting_ignored', message }])}`;
}

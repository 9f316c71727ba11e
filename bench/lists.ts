import { reportLatency } from './report.js';
import type { Dev } from './stack.js';

const JOBS = 50_000;
const ENTRIES = 20;

/** One user has it all, which is the worst case for their lists. The rows are copies of a real job's. */
async function fill({ client, sql }: Dev): Promise<void> {
  const { id } = await client.startJob({ agent: 'payer', prompt: 'Go.' });
  await client.waitForJob(id, { orParked: true });
  await client.intervene(id, { kind: 'cancel' });
  await client.waitForJob(id);

  const copy = async (table: string, times: number, changes: string) => {
    const columns = await sql<{ name: string }[]>`
      select column_name as name from information_schema.columns
      where table_schema = 'longwatch' and table_name = ${table} and is_identity = 'NO'`;
    const names = columns.map(({ name }) => `"${name}"`).join(', ');
    const { count } = await sql.unsafe(`
      insert into longwatch.${table} (${names}) select ${names} from (
        select copy.* from (select * from longwatch.${table} limit 1) original, generate_series(1, ${times}) n,
          jsonb_populate_record(original::longwatch.${table}, jsonb_build_object(${changes})) copy) copies`);
    if (count !== times) throw new Error(`there is no row in ${table} to copy`);
  };
  const job = `'job_id', 'job_' || n`;
  await copy('jobs', JOBS, `'id', 'job_' || n, 'status', case when n <= 60 then 'failed' else 'completed' end`);
  await copy(
    'approvals',
    JOBS,
    `'id', 'apr_' || n, ${job}, 'status', case when n % 100 = 0 then 'pending' else 'approved' end`,
  );
  await copy('notifications', JOBS, `'id', 'ntf_' || n, ${job}`);
  await copy('log', JOBS * ENTRIES, `'job_id', 'job_' || n % ${JOBS} + 1, 'seq', (n - 1) / ${JOBS} + 1`);
  await sql`vacuum analyze`;
}

const READS = [
  '/jobs',
  '/jobs?status=failed',
  '/jobs?status=waiting',
  '/jobs?agent=reader',
  '/jobs/job_777/log',
  '/approvals',
  '/approvals?status=pending',
  '/approvals?status=expired',
  '/approvals?status=pending&canAnswer=true&limit=200',
  '/approvals?status=pending&canAnswer=false',
  '/approvals?decided=true',
  '/notifications?exceptKind=approval',
  '/notifications',
  '/agents',
];

export async function benchLists(dev: Dev): Promise<void> {
  await dev.startWorker();
  await fill(dev);
  for (const path of READS) {
    const samples: number[] = [];
    for (let n = 0; n < 100; n++) {
      const began = performance.now();
      await dev.request(path);
      samples.push(performance.now() - began);
    }
    reportLatency(`GET /api${path} with a million log entries`, samples, 50);
  }
}

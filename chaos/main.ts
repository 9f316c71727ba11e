import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import postgres from 'postgres';
import { messageOf } from '../core/kernel/base/errors.js';
import { Api } from './api.js';
import { Installation } from './installation.js';
import { judge } from './judge.js';
import { Ledger } from './ledger.js';
import { FAULT_KINDS, makePlan, oneCrashPlan } from './plan.js';
import { report } from './report.js';
import { play } from './run.js';
import { Traps } from './traps.js';

const whole = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const flags = new Command('npm run chaos --')
  .option('--seed <n>', 'fixes the jobs, the decisions and the faults', whole(0, 2 ** 32), 1)
  .option('--jobs <n>', 'default 1000', whole(1, 20_000))
  .option('--faults <n>', 'default 100', whole(0, 2000))
  .option('--short', '60 jobs, and one fault of each kind')
  .addOption(
    new Option('--break-intent', 'break the intent record, and pass only if the judge sees a repeated write').conflicts(
      ['jobs', 'faults', 'short'],
    ),
  )
  .option('--keep', 'keep the ledger, logs and data of a run that passes, too')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ seed: number; jobs?: number; faults?: number; short?: true; breakIntent?: true; keep?: true }>();

/** Has Postgres forget that a call was started. */
async function breakIntent(databaseUrl: string): Promise<void> {
  const sql = postgres(databaseUrl, { max: 1 });
  await sql`create function forget_intent() returns trigger language plpgsql as 'begin new.runs := 0; return new; end'`;
  await sql`create trigger forget_intent before update on longwatch.calls for each row execute function forget_intent()`;
  await sql.end();
}

const { seed, short, jobs = short ? 60 : 1000, faults = short ? FAULT_KINDS.length : 100 } = flags;
const plan = flags.breakIntent ? oneCrashPlan() : makePlan(seed, jobs, faults);
const folder = mkdtempSync(join(tmpdir(), 'longwatch-chaos-'));
const ledger = new Ledger(folder);
const installation = new Installation(folder, ledger);
const stopping = new AbortController();
setMaxListeners(0, stopping.signal);

async function run(): Promise<number> {
  console.log(`Seed ${seed}. Jobs: ${plan.jobs.length}. Faults: ${plan.faults.length}. The model is scripted.`);
  const api = new Api(await installation.start(), stopping.signal);
  if (flags.breakIntent) await breakIntent(installation.databaseUrl);
  await play(plan, api, { installation, ledger, traps: new Traps(folder), stop: stopping.signal });

  const entries = ledger.read();
  const violations = judge(entries);
  console.log(`\n${report(entries, violations, api.setbacks)}\n\nIt took ${Math.round(process.uptime())} s.`);
  if (!flags.breakIntent) return violations.length === 0 ? 0 : 1;
  const isCaught = violations.some(({ rule }) => rule === 'repeated');
  console.log(`The intent record was broken on purpose, and the judge ${isCaught ? 'caught it' : 'DID NOT NOTICE'}.`);
  return isCaught ? 0 : 1;
}

const interrupted = new Promise<number>((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => resolve(130));
});
const code = await Promise.race([run(), interrupted]).catch((error: unknown) => {
  console.error(`Chaos could not run: ${messageOf(error)}`);
  return 2;
});
stopping.abort();
await installation.stop();
if (code === 0 && !flags.keep) rmSync(folder, { recursive: true, force: true });
else console.log(`The ledger, logs and data are in ${folder}`);
process.exit(code);

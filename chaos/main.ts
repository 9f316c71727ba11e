import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../core/kernel/base/errors.js';
import { buildOf, RELEASES } from '../test/slow/upgrade/releases.js';
import { Api } from './api.js';
import { Installation } from './installation.js';
import { Ledger } from './ledger.js';
import { FAULT_KINDS, makePlan } from './plan.js';
import { report } from './report.js';
import { findViolations } from './rules.js';
import { runPlan } from './run.js';
import { findUnnoticed, sabotage, SABOTAGE_PLAN } from './sabotage.js';
import { Traps } from './traps.js';

const SHORT_JOBS = 120;

const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

const flags = new Command('npm run chaos --')
  .option('--seed <n>', 'fixes the jobs, the decisions and the faults', wholeNumber(0, 2 ** 32), 1)
  .option('--jobs <n>', 'default 1000', wholeNumber(1, 20_000))
  .option('--faults <n>', 'default 100', wholeNumber(0, 2000))
  .option('--short', `${SHORT_JOBS} jobs, and one fault of each kind`)
  .addOption(
    new Option('--sabotage', 'damage the database on purpose, and pass only if the rules notice').conflicts([
      'jobs',
      'faults',
      'short',
    ]),
  )
  .option('--keep', 'keep the ledger, logs and data of a run that passes, too')
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts<{ seed: number; jobs?: number; faults?: number; short?: true; sabotage?: true; keep?: true }>();

const { seed, short, jobs = short ? SHORT_JOBS : 1000, faults = short ? FAULT_KINDS.length : 100 } = flags;
const plan = flags.sabotage ? SABOTAGE_PLAN : makePlan(seed, jobs, faults);
const folder = mkdtempSync(join(tmpdir(), 'longwatch-chaos-'));
const ledger = new Ledger(folder);
const installation = new Installation(folder, ledger);
const stopping = new AbortController();
setMaxListeners(0, stopping.signal);

async function run(): Promise<number> {
  console.log(`Seed ${seed}. Jobs: ${plan.jobs.length}. Faults: ${plan.faults.length}. The model is scripted.`);
  console.log(`The ledger, logs and data are in ${folder}`);
  const release = plan.faults.some(({ kind }) => kind === 'last_release') && RELEASES.at(-1);
  if (release) installation.lastReleaseBuild = await buildOf(release.commit);
  const api = new Api(await installation.start(), stopping.signal);
  const beforeLoad = flags.sabotage && (() => sabotage(installation.databaseUrl));
  await runPlan(plan, { api, installation, ledger, traps: new Traps(folder), stop: stopping.signal, beforeLoad });

  const entries = ledger.read();
  const violations = findViolations(entries);
  console.log(`\n${report(entries, violations, api.resends)}\n\nIt took ${Math.round(process.uptime())} s.`);
  if (!flags.sabotage) return violations.length === 0 ? 0 : 1;
  const unnoticed = findUnnoticed(violations);
  for (const what of unnoticed) console.log(`NOT NOTICED  ${what}`);
  if (unnoticed.length === 0) console.log('The database was damaged on purpose, and the rules noticed all of it.');
  return unnoticed.length === 0 ? 0 : 1;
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
else console.log(`Kept ${folder}`);
process.exit(code);

import { definePlaybook, type Playbook } from '../core/investigations/definitions.js';
import { isRecord } from '../core/kernel/base/json.js';
import { actionsFor } from './doctor/actions.js';
import { addressOf, subjectAt } from './doctor/connection.js';
import { factSchemas } from './doctor/facts.js';
import { FAULTS } from './doctor/faults/index.js';
import { limitsFor, remediesFirst } from './doctor/limits.js';
import { readOptions, type PostgresDoctorOptions } from './doctor/options.js';
import { signsFor } from './doctor/signs.js';
import { summarize } from './doctor/summary.js';
import { conclude, given, hasWork } from './doctor/scheduled-runs.js';

export type { DoctorThresholds, PostgresDoctorOptions } from './doctor/options.js';

/** The 6 hours that a vacuum may take, plus time for everything else. */
const MAX_WORK_TIME = '8h';

/** Diagnoses a Postgres server without a model, and runs the remedies that a person approves. */
export function postgresDoctor(options: PostgresDoctorOptions): Playbook {
  const { declared, settingsIn, passed } = readOptions(options);
  const { skip } = settingsIn({});
  const faults = FAULTS.filter(({ name }) => !skip.includes(name));
  const playbook = definePlaybook({
    description: 'Finds what ails a Postgres server, and mends it once a person approves.',
    // Its reports show other people's queries, so by default only `admin` gets them.
    scope: 'instance',
    ...passed,
    settings: declared,
    subject: async (ctx) => subjectAt(await addressOf(settingsIn(ctx))),
    facts: factSchemas(faults),
    limits: limitsFor(passed.limits),
    hypotheses: Object.fromEntries(faults.map(({ name, description, prior }) => [name, { description, prior }])),
    signs: signsFor(faults),
    actions: actionsFor(faults, settingsIn, remediesFirst(faults, passed.limits)),
    summarize: (report) => summarize(faults, report),
  });
  if (!passed.schedule && !passed.events) return playbook;

  return {
    ...playbook,
    passes: withWorkTime(passed.passes),
    // With `events` there is no `hasWork`: an event always starts a check, and false would leave it in the inbox.
    ...(!passed.events && { hasWork: (ctx) => hasWork(ctx, faults, settingsIn(ctx)) }),
    given: (ctx) => given(ctx, settingsIn(ctx)),
    conclude: (ctx) => conclude(ctx, faults, settingsIn(ctx)),
  };
}

function withWorkTime(passes: Playbook['passes'] = {}): Playbook['passes'] {
  // Anything else is left for the config's check to refuse.
  return isRecord(passes as unknown) ? { ...passes, maxWorkTime: passes.maxWorkTime ?? MAX_WORK_TIME } : passes;
}

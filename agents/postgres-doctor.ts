import { definePlaybook, type Playbook, type Sign } from '../core/investigations/definitions.js';
import { isRecord } from '../core/kernel/base/json.js';
import { actionsFor } from './doctor/actions.js';
import { addressOf, subjectAt } from './doctor/connection.js';
import { factSchemas } from './doctor/facts.js';
import type { Fault } from './doctor/fault.js';
import { deadRowBloat } from './doctor/faults/bloat.js';
import { connectionExhaustion } from './doctor/faults/connections.js';
import { idleTransaction } from './doctor/faults/idle.js';
import { missingIndex } from './doctor/faults/indexes.js';
import { lockPileup } from './doctor/faults/locks.js';
import { runawayQuery } from './doctor/faults/runaway.js';
import { abandonedSlot } from './doctor/faults/slots.js';
import { readOptions, type PostgresDoctorOptions } from './doctor/options.js';
import { summarize } from './doctor/summary.js';
import { conclude, given, hasWork } from './doctor/scheduled-runs.js';

export type { DoctorThresholds, PostgresDoctorOptions } from './doctor/options.js';

/** In the order that remedies run: faults that block other sessions first, and a vacuum after what could block it. */
const FAULTS = [
  lockPileup,
  idleTransaction,
  runawayQuery,
  connectionExhaustion,
  abandonedSlot,
  deadRowBloat,
  missingIndex,
];

/** The 6 hours that a vacuum may take, plus time for everything else. */
const MAX_WORK_TIME = '8h';

/** Diagnoses a Postgres server without a model, and runs the remedies that a person approves. */
export function postgresDoctor(options: PostgresDoctorOptions): Playbook {
  const { settings, passed } = readOptions(options);
  const faults = FAULTS.filter(({ name }) => !settings.skip.includes(name));
  const playbook = definePlaybook({
    description: 'Finds what ails a Postgres server, and mends it once a person approves.',
    // Its reports show other people's queries, so by default only `admin` gets them.
    scope: 'instance',
    ...passed,
    subject: async () => subjectAt(await addressOf(settings)),
    facts: factSchemas(faults),
    hypotheses: Object.fromEntries(faults.map(({ name, description, prior }) => [name, { description, prior }])),
    signs: Object.fromEntries(faults.map((fault) => [fault.sign.name, signOf(fault)])),
    actions: actionsFor(faults, settings),
    summarize: (report) => summarize(faults, report),
  });
  if (!passed.schedule && !passed.events) return playbook;

  return {
    ...playbook,
    passes: withWorkTime(passed.passes),
    // With `events` there is no `hasWork`: an event always starts a check, and false would leave it in the inbox.
    ...(!passed.events && { hasWork: (ctx) => hasWork(ctx, faults, settings) }),
    given: (ctx) => given(ctx, settings),
    conclude: (ctx) => conclude(ctx, faults, settings),
  };
}

function withWorkTime(passes: Playbook['passes'] = {}): Playbook['passes'] {
  // Anything else is left for the config's check to refuse.
  return isRecord(passes as unknown) ? { ...passes, maxWorkTime: passes.maxWorkTime ?? MAX_WORK_TIME } : passes;
}

function signOf({ name, sign: { vital, from, otherwise } }: Fault): Sign {
  return { when: { fact: `vitals.${vital}`, gte: from }, likelihood: { [name]: 0.95 }, otherwise };
}

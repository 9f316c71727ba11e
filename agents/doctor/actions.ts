import { z } from 'zod';
import { defineTool } from '../../core/definitions.js';
import type { Action, Criterion } from '../../core/investigations/definitions.js';
import { factNames, factsOf, refusedOf, type Facts } from './facts.js';
import type { Fault, Remedy } from './fault.js';
import { lockPileup } from './faults/locks.js';
import { firstLook } from './first-look.js';
import type { Settings } from './options.js';
import { sparingSchema, survey } from './survey.js';
import { remedyTool } from './treatment.js';

const LONGEST_WAIT_MS = 10_000;

type Actions = Record<string, Action>;

/** `faults` are in the order in which they are to be mended. */
export function actionsFor(faults: Fault[], settings: Settings): Actions {
  const actions: Actions = {
    first_look: {
      tool: defineTool({
        description: 'Takes rough counts of sessions, locks, slots and tables',
        input: z.object({}),
        effect: 'read',
        run: (_args, { signal }) => firstLook(settings, signal),
      }),
      reveals: ['access', 'vitals'],
      passive: {
        success: { fact: 'access.status', equals: 'open' },
        blocked: { not: { fact: 'access.status', equals: 'open' } },
      },
      learns: false,
    },
  };
  for (const [at, fault] of faults.entries()) {
    Object.assign(actions, diagnose(fault, settings));
    // Steep enough to outweigh any difference in risk, and below the 0.013 that the dullest check scores.
    const gain = 0.01 / 4 ** at;
    if (fault.remedy) Object.assign(actions, mend(fault, fault.remedy, gain, faults.includes(lockPileup), settings));
  }
  return actions;
}

function probe(fault: Fault, fact: string, settings: Settings): Action {
  return {
    tool: defineTool({
      description: `Checks whether this is so: ${fault.description}`,
      input: sparingSchema,
      effect: 'read',
      run: async (sparing, { signal }) => ({ [fact]: await survey(fault, settings, sparing, signal) }),
    }),
    args: (facts) => (refusedOf(facts).length > 0 ? { refused: refusedOf(facts) } : {}),
    reveals: [fact],
    learns: false,
  };
}

function diagnose(fault: Fault, settings: Settings): Actions {
  const fact = factNames(fault).diagnosis;
  const look = probe(fault, fact, settings);
  const none = (field: string): Criterion => ({ fact: `${fact}.${field}`, equals: 0 });
  const blocked = { all: [none('count'), { fact: `${fact}.unchecked`, exists: true }] };
  const statuses = fault.name === 'connection_exhaustion' ? ['open', 'full'] : ['open'];
  const check: Action = {
    ...look,
    requires: { any: statuses.map((equals) => ({ fact: 'access.status', equals })) },
    verifies: [fault.name],
    passive: { blocked, success: { not: none('suspects') }, confirmedNegative: none('suspects') },
  };
  if (!fault.mayPass) return { [`check_${fault.topic}`]: check };

  const again = `confirm_${fault.topic}`;
  const wait = `${Math.min(settings.thresholds.lockWait, LONGEST_WAIT_MS)}ms`;
  const active = { probe: again, wait, blocked, success: { not: none('count') }, falsePositive: none('count') };
  return { [`check_${fault.topic}`]: { ...check, active }, [again]: look };
}

function mend(fault: Fault, remedy: Remedy, gain: number, watchesLocks: boolean, settings: Settings): Actions {
  const { diagnosis, treatment, later } = factNames(fault);
  const verify = `verify_${fault.topic}`;
  const isTreatable = (fact: string): Criterion => ({ fact: `${fact}.treatable`, gt: 0 });
  const cleared = {
    all: [
      { fact: `${later}.looked`, equals: true },
      { fact: `${later}.count`, equals: 0 },
    ],
  };
  const remains = { fact: `${later}.count`, gt: 0 };
  const action: Action = {
    tool: remedyTool(remedy, treatment, settings),
    args: (facts) => ({ targets: offered(fault, facts).flatMap(({ targets }) => targets) }),
    reveals: [treatment],
    requires: isTreatable(diagnosis),
    mends: fault.name,
    risk: remedy.risk,
    gain,
    passive: { blocked: { fact: `${treatment}.done`, equals: 0 }, success: { fact: `${treatment}.done`, gt: 0 } },
    active: { probe: verify, success: cleared, confirmedNegative: remains },
  };
  const actions = { [remedy.name]: action, [verify]: probe(fault, later, settings) };
  if (!fault.mayBlock || !watchesLocks) return actions;

  // A pile-up's root is asked about once, as that. What is left of this fault afterwards takes another look.
  const piledUp: Criterion = { hypothesis: lockPileup.name, is: 'confirmed' };
  return {
    ...actions,
    [remedy.name]: {
      ...action,
      requires: { any: [{ all: [{ not: piledUp }, isTreatable(diagnosis)] }, isTreatable(later)] },
    },
    [`revisit_${fault.topic}`]: {
      ...probe(fault, later, settings),
      args: (facts) => ({ only: besideRoots(fault, facts) }),
      requires: piledUp,
      mends: fault.name,
      gain,
      passive: { success: cleared },
    },
  };
}

function offered(fault: Fault, facts: Facts) {
  const { diagnosis, later } = factsOf(fault, facts);
  return (later ?? diagnosis)?.found ?? [];
}

function besideRoots(fault: Fault, facts: Facts): string[] {
  const roots = new Set(factsOf(lockPileup, facts).diagnosis?.found.map(({ key }) => key));
  const found = factsOf(fault, facts).diagnosis?.found ?? [];
  return found.filter(({ key, targets }) => targets.length > 0 && !roots.has(key)).map(({ key }) => key);
}

import { z } from 'zod';
import type { WithSettings } from '../../core/kernel/agents/contexts.js';
import { defineTool } from '../../core/kernel/agents/definitions.js';
import type { Action, Criterion } from '../../core/investigations/definitions.js';
import { addressOfSubject } from './connection.js';
import { explainedBy, factNames, factsOf, refusedOf, symptomsOf, type Facts } from './facts.js';
import { RARE, type Fault, type Remedy } from './fault.js';
import { lockPileup } from './faults/locks.js';
import { unexplainedAfter, unexplainedSymptom } from './faults/unexplained.js';
import { firstLook } from './first-look.js';
import type { SettingsIn } from './options.js';
import { findingFilterSchema, survey, type FindingFilter } from './survey.js';
import { watchSchema } from './symptoms/symptom.js';
import { remedyTool } from './remedy-tool.js';

const LONGEST_WAIT_MS = 10_000;

type Actions = Record<string, Action>;

/** Builds the playbook's actions. `faults` are in the order in which their remedies run. A rare fault is checked only while `rareNeeds` hold. */
export function actionsFor(faults: Fault[], settingsIn: SettingsIn, rareNeeds: Criterion[]): Actions {
  const actions: Actions = {
    first_look: {
      tool: defineTool({
        description: 'Takes rough counts of sessions, locks, slots and tables, and watches who waits or fails',
        input: z.object({ address: z.string() }),
        effect: 'read',
        run: ({ address }, ctx) => firstLook({ ...settingsIn(ctx), address }, ctx.signal),
      }),
      args: addressed(() => ({})),
      reveals: ['access', 'vitals', 'symptoms'],
      passive: {
        success: { fact: 'access.status', equals: 'open' },
        blocked: { not: { fact: 'access.status', equals: 'open' } },
      },
      learns: false,
    },
  };
  for (const [at, fault] of faults.entries()) {
    const look =
      fault === unexplainedSymptom
        ? secondWatch(faults, settingsIn)
        : probe(fault, factNames(fault).diagnosis, settingsIn);
    const requires = { all: [accessFor(fault), ...(fault.prior <= RARE ? rareNeeds : [])] };
    Object.assign(actions, checkActions(fault, look, requires, settingsIn));
    // Falls fast enough to outweigh any difference in risk, and keeps each score below 0.002, the lowest of a check.
    const gain = 0.004 / 4 ** at;
    if (fault.remedy)
      Object.assign(actions, remedyActions(fault, fault.remedy, gain, faults.includes(lockPileup), settingsIn));
  }
  return actions;
}

/** Adds the database's address to the arguments, so that a job and its approvals apply to that database only. */
function addressed(args: (facts: Facts) => object): Action['args'] {
  return (facts, subject) => ({ address: addressOfSubject(subject), ...args(facts) });
}

function pause(settingsIn: SettingsIn) {
  return (ctx: WithSettings) => `${Math.min(settingsIn(ctx).thresholds.lockWait, LONGEST_WAIT_MS)}ms`;
}

function probe(fault: Fault, fact: string, settingsIn: SettingsIn, args?: (facts: Facts) => FindingFilter): Action {
  return {
    tool: defineTool({
      description: `Checks whether this is so: ${fault.description}`,
      input: findingFilterSchema.extend({ address: z.string() }),
      effect: 'read',
      run: async ({ address, ...sparing }, ctx) => ({
        [fact]: await survey(fault, { ...settingsIn(ctx), address }, sparing, ctx.signal),
      }),
    }),
    args: addressed((facts) => ({
      ...(refusedOf(facts).length > 0 && { refused: refusedOf(facts) }),
      ...args?.(facts),
    })),
    reveals: [fact],
    learns: false,
  };
}

/** Checks for the symptoms of the first look that no finding explains. */
function secondWatch(faults: Fault[], settingsIn: SettingsIn): Action {
  const fact = factNames(unexplainedSymptom).diagnosis;
  return {
    tool: defineTool({
      description: `Checks whether this is so: ${unexplainedSymptom.description}`,
      input: z.object({ address: z.string(), first: watchSchema.optional(), explained: z.array(z.string()) }),
      effect: 'read',
      run: async ({ address, first, explained }, ctx) => ({
        [fact]: await survey(unexplainedAfter(first, explained), { ...settingsIn(ctx), address }, {}, ctx.signal),
      }),
    }),
    args: addressed((facts) => ({
      ...(symptomsOf(facts) && { first: symptomsOf(facts) }),
      explained: [...new Set(faults.flatMap((fault) => explainedBy(fault, facts)))],
    })),
    reveals: [fact],
    learns: false,
  };
}

/** A check needs a connection, unless being refused one is what it looks for. */
function accessFor({ name }: Fault): Criterion {
  const open = { fact: 'access.status', equals: 'open' };
  if (name === 'connection_exhaustion') return { any: [open, { fact: 'access.status', equals: 'full' }] };
  return name === 'connection_limit' ? { any: [open, { fact: 'access.isLimited', equals: true }] } : open;
}

function checkActions(fault: Fault, look: Action, requires: Criterion, settingsIn: SettingsIn): Actions {
  const fact = factNames(fault).diagnosis;
  const none = (field: string): Criterion => ({ fact: `${fact}.${field}`, equals: 0 });
  const blocked = { all: [none('count'), { fact: `${fact}.unchecked`, exists: true }] };
  const check: Action = {
    ...look,
    requires,
    verifies: [fault.name],
    passive: { blocked, success: { not: none('suspects') }, confirmedNegative: none('suspects') },
  };
  if (!fault.mayClear) return { [`check_${fault.topic}`]: check };

  const again = `confirm_${fault.topic}`;
  const wait = pause(settingsIn);
  const active = { probe: again, wait, blocked, success: { not: none('count') }, falsePositive: none('count') };
  const confirm = probe(fault, fact, settingsIn, (facts) => {
    const earlier = factsOf(fault, facts).diagnosis?.found.filter(({ blockerHold }) => blockerHold) ?? [];
    return earlier.length > 0 ? { earlier } : {};
  });
  return { [`check_${fault.topic}`]: { ...check, active }, [again]: confirm };
}

function remedyActions(
  fault: Fault,
  remedy: Remedy,
  gain: number,
  watchesLocks: boolean,
  settingsIn: SettingsIn,
): Actions {
  const { diagnosis, remedyResult, later } = factNames(fault);
  const verify = `verify_${fault.topic}`;
  const isTreatable = (fact: string): Criterion => ({ fact: `${fact}.treatable`, gt: 0 });
  const cleared = {
    all: [
      { fact: `${later}.looked`, equals: true },
      // A wait restarts when its lock gets a new holder, so a continuing pile-up may not be a finding yet.
      { fact: `${later}.suspects`, equals: 0 },
    ],
  };
  const remains = { fact: `${later}.count`, gt: 0 };
  const action: Action = {
    tool: remedyTool(remedy, remedyResult, settingsIn),
    args: addressed((facts) => ({ targets: offered(fault, facts).flatMap(({ targets }) => targets) })),
    reveals: [remedyResult],
    requires: isTreatable(diagnosis),
    mends: fault.name,
    risk: remedy.risk,
    gain,
    passive: { blocked: { fact: `${remedyResult}.done`, equals: 0 }, success: { fact: `${remedyResult}.done`, gt: 0 } },
    active: {
      probe: verify,
      ...(fault.mayReturn && { wait: pause(settingsIn) }),
      success: cleared,
      confirmedNegative: remains,
    },
    // A remedy can fix all its targets and still fail verification while others remain. A person approves each run.
    learns: false,
  };
  const check = probe(fault, later, settingsIn, (facts) => ({ treated: treatedKeys(fault, facts) }));
  const actions = { [remedy.name]: action, [verify]: { ...check, gain: 0 } };
  if (!fault.mayBlock || !watchesLocks) return actions;

  // A session at the root of a lock pile-up is handled as that fault. This fault is then checked again.
  const piledUp: Criterion = { hypothesis: lockPileup.name, is: 'confirmed' };
  const requires = { any: [{ all: [{ not: piledUp }, isTreatable(diagnosis)] }, isTreatable(later)] };
  return {
    ...actions,
    [remedy.name]: { ...action, requires },
    [`revisit_${fault.topic}`]: {
      ...probe(fault, later, settingsIn, (facts) => ({ only: besideRoots(fault, facts) })),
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

function treatedKeys(fault: Fault, facts: Facts): string[] {
  const treated = factsOf(fault, facts).remedyResult?.treated ?? [];
  const keys = offered(fault, facts).flatMap(({ key, targets }) => targets.map(() => key));
  return [...new Set(keys.filter((_, at) => treated.includes(at)))];
}

function besideRoots(fault: Fault, facts: Facts): string[] {
  const roots = new Set(factsOf(lockPileup, facts).diagnosis?.found.map(({ key }) => key));
  const found = factsOf(fault, facts).diagnosis?.found ?? [];
  return found.filter(({ key, targets }) => targets.length > 0 && !roots.has(key)).map(({ key }) => key);
}

// The rules on deploys and on saved values. rules.ts has the others.
import { isDeepStrictEqual } from 'node:util';
import { DeployHistory } from './deploy-history.js';
import { groupBy, type LedgerIndex } from './ledger-index.js';
import { ofType } from './ledger.js';
import { ADDED_AGENTS, ADDED_TOOL, CHANGED_TOOL } from './versions.js';
import { scheduleName } from './plan.js';
import type { Findings } from './violations.js';

export function* checkDeploys(index: LedgerIndex): Findings {
  const history = new DeployHistory(index.entries);
  yield* checkUnknownAgents(index, history);
  yield* checkWithdrawals(index, history);
}

/** A job may fail only if a rollback removed its agent. A request may be refused only if no worker had the agent. */
function* checkUnknownAgents({ entries, commands, jobs }: LedgerIndex, history: DeployHistory): Findings {
  const wasAvailable = (agent: string, from: number, to: number) =>
    !ADDED_AGENTS.includes(agent) || history.wasUpThroughout(2, from, to);
  const firstRollback = entries.findIndex(({ type }) => type === 'rolled_back');
  const attempts = new Map<string, { agent: string; since: number }>();

  for (const [line, entry] of entries.entries()) {
    if (entry.type === 'job') attempts.set(entry.job, { agent: entry.agent, since: line });
    if (entry.type === 'found_failed' && entry.code === 'unknown_agent') {
      // When it failed is not known, so any rollback excuses it.
      if (!ADDED_AGENTS.includes(entry.agent) || firstRollback < 0)
        yield ['deploy', `${entry.id} failed with unknown_agent, and no deploy had removed ${entry.agent}`];
    }
    const attempt = 'job' in entry && attempts.get(entry.job);
    if (!attempt) continue;
    const { agent, since } = attempt;
    if (entry.type === 'retried') attempt.since = line;
    if (entry.type === 'refused' && wasAvailable(agent, since, line))
      yield ['deploy', `${entry.job} was refused with unknown_agent, while a worker had ${agent}`];
    if (entry.type === 'failed' && entry.code === 'unknown_agent') {
      if (!ADDED_AGENTS.includes(agent) || !history.wasRemoved(since, line))
        yield ['deploy', `${entry.job} failed with unknown_agent, and no deploy had removed ${agent}`];
    }
  }
  for (const { id, job, code, sentAt, outcomeAt } of commands) {
    const agent = jobs.get(job)?.agent ?? 'its agent';
    if (code === 'unknown_agent' && wasAvailable(agent, sentAt, outcomeAt))
      yield ['deploy', `${id} was rejected with unknown_agent, while a worker had ${agent}`];
  }
}

/** A call may be withdrawn only if its tool differs between the configs, and no worker with its version stayed up. */
function* checkWithdrawals({ entries, jobs, lineOf }: LedgerIndex, history: DeployHistory): Findings {
  const callsOf = groupBy(ofType(entries, 'called'), ({ op }) => op);
  const lastReleases = ofType(entries, 'fault').flatMap((fault) =>
    fault.kind === 'last_release' ? lineOf(fault) : [],
  );
  const isOfAddedAgent = (op: string) =>
    ADDED_AGENTS.some(
      (agent) => jobs.get(op.split('.')[0] ?? '')?.agent === agent || op.startsWith(scheduleName(agent, '')),
    );
  /** The last release does not wait for an agent that a rollback removed. It withdraws the job's calls at once. */
  const metLastRelease = (op: string, from: number, to: number) =>
    isOfAddedAgent(op) && lastReleases.some((line) => line > from && line < to && history.wasRemoved(line, line));
  const seen = new Set<string>();
  for (const withdrawal of ofType(entries, 'withdrawn')) {
    const { op, tool, config } = withdrawal;
    // A turn that is taken again tells the model again.
    if (seen.has(op)) continue;
    seen.add(op);
    const call = callsOf(op).find((each) => each.config === config);
    if (call && metLastRelease(op, lineOf(call), lineOf(withdrawal))) continue;
    if (tool !== CHANGED_TOOL && tool !== ADDED_TOOL)
      yield ['deploy', `${op} was withdrawn, and no deploy changes ${tool}`];
    else if (!call || history.wasUpThroughout(config, lineOf(call), lineOf(withdrawal)))
      yield ['deploy', `${op} was withdrawn, while a worker had its version of ${tool}`];
  }
}

export function* checkSavedValues({ entries }: LedgerIndex): Findings {
  const expected = new Map<string, unknown>();
  for (const entry of entries) {
    if (entry.type !== 'saved' && entry.type !== 'read') continue;
    const { type, key, value } = entry;
    if (type === 'read' && expected.has(key) && !isDeepStrictEqual(value, expected.get(key)))
      yield ['lost_setting', `${key} was ${JSON.stringify(expected.get(key))}, and is now ${JSON.stringify(value)}`];
    // A read counts too, so that one loss is reported once.
    expected.set(key, value);
  }
}

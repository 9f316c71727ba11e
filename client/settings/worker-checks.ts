// Has a worker check new values with the config's own schema, and limits how often one user's values can stop a worker.
import { isDeepStrictEqual } from 'node:util';
import { invalidRequest } from '../../core/kernel/base/errors.js';
import type { StoredValues } from '../../core/settings/contracts.js';
import type { AgentRow } from '../../store/kernel/agents/agents.js';
import { listWorkers } from '../../store/kernel/agents/workers.js';
import * as store from '../../store/settings/proposals.js';
import type { Caller } from '../kernel/base/backend.js';

const MAX_UNFINISHED = 2;

/** Undefined if no worker that runs the agent's config answers in time, and the values may be stored without that. */
export async function askWorker(caller: Caller, agent: AgentRow, proposed: StoredValues) {
  const listUnfinished = () => store.listUnfinished(caller.backend.db, agent.id, caller.user.id);
  const lost = (await listUnfinished()).filter(({ isOverdue }) => isOverdue);
  if (lost.length >= MAX_UNFINISHED || lost.some((each) => isDeepStrictEqual(each.proposed, proposed)))
    throw unfinishedError(agent);
  const answer = await propose(caller, agent, proposed);
  // This user's values may be why no worker answers.
  if (!answer && (await listUnfinished()).length > 0) throw unfinishedError(agent);
  return answer;
}

async function propose({ backend: { db, changes }, user }: Caller, agent: AgentRow, proposed: StoredValues) {
  const workers = await listWorkers(db, agent.taskQueue);
  if (!workers.some(({ status, configId }) => status === 'live' && configId === agent.configId)) return undefined;
  const id = await store.insertProposal(db, agent.id, user.id, proposed);
  const answer = await changes.poll(id, AbortSignal.timeout(store.ANSWER_MS), () => store.findAnswer(db, id));
  await store.deleteProposal(db, id);
  return answer;
}

function unfinishedError({ id }: AgentRow) {
  return invalidRequest(
    `settings: a worker began to check your values with agents.${id}.settings, and did not finish. Nothing was changed. Try other values, or wait ${store.UNFINISHED_MINUTES} minutes.`,
  );
}

// Only a worker has the schemas of agents' settings, with their refinements. So workers check values for the API.
// The refinements are the user's code and the values are anyone's, so each check is counted in a commit before it starts.
import type { Services } from '../../activities/kernel/base/services.js';
import type { StoredValues } from '../../core/settings/contracts.js';
import { resolveSettings, settingsOf } from '../../core/settings/resolve.js';
import { checkInTime } from '../../client/settings/time-limit.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { answerProposal, takeProposal } from '../../store/settings/proposals.js';
import * as store from '../../store/settings/values.js';
import type { BackgroundTask, WorkerFeature } from '../kernel/feature.js';

/** How many rows a worker checks before it takes jobs. It checks the rest in the background. */
const ROWS_AT_START = 200;

function agentsWithSettings({ config }: Services): string[] {
  return [...config.agents].filter(([, agent]) => settingsOf(agent)).map(([id]) => id);
}

/** Undefined if the check had to be interrupted. Its try then stays open, as after a crash. */
function findProblems({ config, log }: Services, id: string, user: string | null, stored: StoredValues) {
  const agent = config.agents.get(id);
  const settings = agent && settingsOf(agent);
  const problems = settings && checkInTime(() => resolveSettings(settings, stored).problems);
  if (!problems) log.error({ user }, `agents.${id}.settings hung on a value. Check its refinements and transforms.`);
  return problems;
}

async function checkRow(services: Services, row: store.ValuesRow): Promise<void> {
  const { seq, agent, userId } = row;
  const forEveryone = userId === null ? [] : await store.listValues(services.db, [agent], []);
  const problems = findProblems(services, agent, userId, store.storedFor([...forEveryone, row], userId));
  if (problems) await store.endCheck(services.db, seq, userId === null ? problems.everyone : problems.mine);
}

const checkValues: BackgroundTask = async ({ services }, stop) => {
  const { db, rounds, liveConfigs } = services;
  const agents = agentsWithSettings(services);
  if (agents.length === 0) return;
  // One at a time, so that a crash is counted only against the values that caused it. Someone is waiting for a proposal.
  const takeNext = async (sql: Sql) => {
    const configId = (await liveConfigs.recent(sql)).find(({ isOwn }) => isOwn)?.id ?? '';
    return (await takeProposal(sql, agents, configId)) ?? store.beginCheck(sql, agents, configId);
  };
  await rounds.run(
    {
      what: "checking agents' settings",
      hint: store.SETTINGS_HINT,
      query: takeNext,
      async handle(first) {
        for (let next = first; next; next = stop.aborted ? undefined : await takeNext(db)) {
          if ('proposed' in next) {
            const problems = findProblems(services, next.agent, next.proposedBy, next.proposed);
            if (problems) await answerProposal(db, next.id, problems);
          } else await checkRow(services, next);
        }
      },
    },
    stop,
  );
};

export const settingsWorker: WorkerFeature = {
  /** A refinement may have changed even if the published description has not. */
  async publishingAgent(sql, { ready }) {
    if (settingsOf(ready)) await store.markDue(sql, ready.info.id);
  },
  async published({ services }, published) {
    const agents = published.filter(({ ready }) => settingsOf(ready)).map(({ agent }) => agent);
    const [ids, configId] = [agents.map(({ id }) => id), agents[0]?.configId];
    if (!configId) return;
    for (let count = 0; count < ROWS_AT_START; count++) {
      const row = await store.beginCheck(services.db, ids, configId);
      if (!row) return;
      await checkRow(services, row);
    }
  },
  tasks: [checkValues],
};

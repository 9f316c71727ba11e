// Only a worker has the schemas of agents' settings, with their refinements. So workers check values for the API.
import type { ReadyAgent } from '../../core/kernel/agents/config.js';
import { resolveSettings, settingsOf } from '../../core/settings/resolve.js';
import { findAgent } from '../../store/kernel/agents/agents.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { answerProposal, takeProposals } from '../../store/settings/proposals.js';
import * as store from '../../store/settings/values.js';
import type { BackgroundTask, WorkerFeature } from '../kernel/feature.js';

const ROWS_PER_BATCH = 200;

/** Stores what is wrong with one batch of a locked agent's values, for the API to show. */
async function checkStoredValues(sql: Sql, agent: ReadyAgent): Promise<void> {
  const settings = settingsOf(agent);
  const rows = await store.listUnchecked(sql, agent.info.id, ROWS_PER_BATCH);
  if (!settings || rows.length === 0) return;
  const forEveryone = await store.listValues(sql, [agent.info.id], []);
  const checked = rows.map((row) => {
    const { problems } = resolveSettings(settings, store.storedFor([...forEveryone, row], row.userId));
    return { seq: row.seq, problems: row.userId === null ? problems.everyone : problems.mine };
  });
  await store.saveProblems(sql, checked);
}

const checkValues: BackgroundTask = async ({ services: { db, config, rounds, liveConfigs } }, stop) => {
  const agents = new Map([...config.agents].filter(([, agent]) => settingsOf(agent)));
  if (agents.size === 0) return;
  const ids = [...agents.keys()];
  await rounds.run(
    {
      what: "checking agents' settings",
      hint: store.SETTINGS_HINT,
      async query(sql) {
        const configId = (await liveConfigs.recent(sql)).find(({ isOwn }) => isOwn)?.id ?? '';
        const [proposals, unchecked] = await Promise.all([
          takeProposals(sql, ids, configId),
          store.listAgentsToCheck(sql, ids, configId),
        ]);
        return { configId, proposals, unchecked };
      },
      async handle({ configId, proposals, unchecked }) {
        for (const [id, agent] of agents) {
          const settings = settingsOf(agent);
          for (const proposal of proposals.filter((each) => each.agent === id))
            if (settings) await answerProposal(db, proposal.id, resolveSettings(settings, proposal.proposed).problems);
          if (!unchecked.includes(id)) continue;
          await transact(db, async (sql) => {
            // Another config may have published the agent since the query.
            if ((await findAgent(sql, id, { lock: true }))?.configId === configId) await checkStoredValues(sql, agent);
          });
        }
        return unchecked.length > 0 ? 0 : undefined;
      },
    },
    stop,
  );
};

export const settingsWorker: WorkerFeature = {
  /** A refinement may have changed even if the published description has not. */
  async publishingAgent(sql, { ready }) {
    if (!settingsOf(ready)) return;
    await store.markUnchecked(sql, ready.info.id);
    await checkStoredValues(sql, ready);
  },
  tasks: [checkValues],
};

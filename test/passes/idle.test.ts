import assert from 'node:assert/strict';
import { listAgents } from '../../store/kernel/agents/agents.js';
import { scriptedModel } from '../../testing/index.js';
import { pickSchedulesToRead } from '../../workers/passes/schedule-checks.js';
import { openWorker } from '../../workers/worker.js';
import { afterTest } from '../support/cleanup.js';
import { call, installation, spyTool } from '../support/longwatch.js';
import { logger } from '../support/servers.js';
import { until } from '../support/until.js';
import { emptyDatabase } from './helpers.js';

const AGENTS = 6;
const REPORTS = /update longwatch\.workers|insert into longwatch\.namespace_workers/;

/** Records the pool's transactions from now on, each as the list of its statements. */
function recordTransactions(db) {
  const [ended, open] = [[], new Map()];
  db.options.debug = (connection, text) => {
    const statements = [...(open.get(connection) ?? []), text];
    if (statements[0].startsWith('begin') && text !== 'commit') return void open.set(connection, statements);
    open.delete(connection);
    ended.push(statements);
  };
  return ended;
}

/** A worker whose agents wake for events. Each agent has a user's pass state, and a job that waits for approval. */
async function idleWorker() {
  const lw = await installation();
  await emptyDatabase(lw.db);
  const agent = { model: scriptedModel([call('pay')]), instructions: '', tools: { pay: spyTool().tool } };
  const ids = Array.from({ length: AGENTS }, (_, n) => `${lw.name}_${n}`);
  const agents = Object.fromEntries(ids.map((id) => [id, { ...agent, events: { sources: [id], wake: true } }]));
  const worker = await openWorker({ name: lw.name, agents }, { env: lw.env, logger });
  const scheduleOf = (id) => lw.temporal.schedule.getHandle(`${lw.name}/${id}`);
  afterTest(() => Promise.all(ids.map((id) => scheduleOf(id).delete())).catch(() => {}));
  afterTest(() => worker.stop({ graceMs: 0 }));
  await lw.db`
    insert into longwatch.pass_states (agent, user_id, due_at)
    select unnest(${ids}::text[]), 'admin', now() + interval '1 day' on conflict do nothing`;
  await Promise.all(ids.map(async (id) => lw.parked((await lw.client.startJob({ agent: id, prompt: 'Go.' })).id)));
  return { ...lw, worker, ids, scheduleOf };
}

describe('an idle worker (scripted model)', () => {
  it('makes one transaction a round, with no statement for each agent or parked job, and reads few Schedules', async () => {
    const lw = await idleWorker();
    const transactions = recordTransactions(lw.worker.backend.db);
    const isRound = (statements) => statements.some((text) => text.includes('select checkpoints'));
    // Two rounds in a row, with nothing between them but the worker's reports that it is alive.
    const rounds = await until(() => {
      const last = transactions.filter(([first]) => !REPORTS.test(first)).slice(-2);
      return last.length === 2 && last.every(isRound) && last;
    });
    for (const statements of rounds)
      for (const text of statements) assert.ok(statements.filter((each) => each === text).length <= 2, text);

    await lw.worker.stop();
    const agents = await listAgents(lw.db);
    const picked = async () => (await pickSchedulesToRead(lw.backend, agents, [])).map(({ id }) => id);
    await until(async () => (await picked()).length === 0);
    const [paused, lost] = [lw.ids[1], lw.ids[4]];
    await Promise.all([lw.scheduleOf(paused).pause(), lw.scheduleOf(lost).delete()]);
    await until(() => picked().then((ids) => ids[0] === paused && ids[1] === lost));
  });
});

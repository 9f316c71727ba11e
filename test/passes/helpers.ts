import { needsSweep } from '../../store/passes/sweeps.js';
import { afterTest } from '../support/cleanup.js';
import { installation, recordingModel, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';

/** Sweeps visit every user, so the users that other tests left must go. */
export async function emptyDatabase(db) {
  await db`truncate longwatch.users, longwatch.agents cascade`;
  await db`insert into longwatch.users (id, role, time_zone) values ('admin', 'admin', 'UTC')`;
}

/** An installation with only the given users and `admin`, whose agent `desk` runs passes. */
export async function passing(script, agent, { users = [], config = {} } = {}) {
  const lw = await installation();
  await emptyDatabase(lw.db);
  for (const user of users) await lw.client.createUser(typeof user === 'string' ? { id: user } : user);
  const { model, requests } = recordingModel(script);
  const deploy = (changes = {}) =>
    lw.work({
      ...config,
      agents: { desk: { instructions: 'Help.', ...agent, model, modelRetries: { max: 0 }, ...changes } },
    });
  const schedule = lw.temporal.schedule.getHandle(`${lw.name}/desk`);
  afterTest(() => schedule.delete().catch(() => {}));
  const passes = (user = 'admin') =>
    lw.client
      .as(user)
      .listJobs({ limit: 200 })
      .then(({ items }) => items.toReversed());
  const events = (user = 'admin') =>
    lw.client
      .as(user)
      .listEvents({ limit: 200 })
      .then(({ items }) => items.toReversed().map((event) => ({ ...event, ...event.agents[0] })));

  return {
    ...lw,
    model,
    requests,
    deploy,
    schedule,
    passes,
    events,
    worker: await deploy(),
    /** Waits until a user has this many passes, all ended. */
    endedPasses: (count, user?) =>
      until(async () =>
        ((all) => all.length >= count && all.every(({ endedAt }) => endedAt) && all)(await passes(user)),
      ),
    /** Waits until none of a user's events is waiting or claimed. */
    settled: (user?) =>
      until(async () =>
        ((all) => all.every(({ status }) => ['done', 'set_aside'].includes(status)) && all)(await events(user)),
      ),
    /** Waits until some user is due between the agent's ticks. */
    someoneIsDue: () => until(() => needsSweep(lw.db, 'desk')),
    /** Runs the sweep that a worker starts between ticks, and waits until no sweep is looking at anyone. */
    async sweepBetweenTicks() {
      const args = [{ agent: 'desk', wakes: true }];
      await lw.temporal.workflow.execute('sweep', { workflowId: uniqueName('sweep'), taskQueue: lw.name, args });
      await until(
        async () => (await lw.db`select from longwatch.pass_states where checking_by is not null`).length === 0,
      );
    },
    /** Waits until every user has been looked at, and no look is under way. */
    swept: () =>
      until(async () => {
        const open = await lw.db`
          select from longwatch.users u left join longwatch.pass_states s on s.user_id = u.id
          where s.checked_at is null or s.checking_by is not null`;
        return open.length === 0;
      }),
  };
}

export const numbered = (count, from = 0) =>
  Array.from({ length: count }, (_, n) => ({ source: 'test', type: 'tick', id: from + n, payload: { n: from + n } }));

import type { Fault } from '../fault.js';
import { describeLongest, describeSession, keyOf, readSessions, whyHidden } from '../sessions.js';
import { signalling } from '../signals.js';

const remedy = signalling({
  name: 'cancel_query',
  description: 'Cancels each runaway query. Its transaction fails, and its session stays connected.',
  risk: 0.4,
  send: 'pg_cancel_backend',
  since: 'queryStart',
  stillHolds: (sql) => sql`a.state = 'active'`,
  byHand: 'Ask whoever started that query whether it is still needed, and have it cancelled if not.',
  afterwards:
    'Tell whoever started that query that it was cancelled, so that they can make it faster before they run it again.',
  ifItFails:
    "The query survived being cancelled, so have the database's administrator end its session (pg_terminate_backend).",
});

export const runawayQuery: Fault = {
  name: 'runaway_query',
  topic: 'queries',
  title: 'runaway query',
  description: 'A query has run for too long',
  prior: 0.1,
  sign: { name: 'slow_queries_are_running', vital: 'activeOverASecond', from: 1, otherwise: 0.2 },
  mayBlock: true,
  remedy,

  async examine(context) {
    const sessions = await readSessions(context);
    const limit = context.settings.thresholds.runawayQuery;
    const running = sessions.filter(
      ({ state, waitsForLock, isMaintenance }) => state === 'active' && !waitsForLock && !isMaintenance,
    );
    const found = running
      .filter(({ queryMs }) => queryMs >= limit)
      .sort((a, b) => b.queryMs - a.queryMs)
      .map((each) => ({
        key: keyOf(each),
        where: `in session ${each.pid}`,
        text: describeSession(each, context, limit),
        targets: [remedy.targetOf(each)],
      }));
    const normal = describeLongest(
      'running query',
      running.map(({ queryMs }) => queryMs),
      limit,
    );
    return { found, normal, unchecked: whyHidden(sessions) };
  },
};

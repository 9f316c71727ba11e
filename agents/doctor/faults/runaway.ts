import type { Fault } from '../fault.js';
import { describeSession, keyOf, readSessions, whyHidden } from '../sessions.js';
import { signalling } from '../signals.js';

const remedy = signalling({
  name: 'cancel_query',
  description: 'Cancels each runaway query. Its transaction fails, and its session stays connected.',
  risk: 0.4,
  send: 'pg_cancel_backend',
  since: 'queryStart',
  stillHolds: (sql) => sql`a.state = 'active'`,
  ifItFails: 'A query that survives a cancel ends only with its session: see pg_terminate_backend.',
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
    const found = sessions
      .filter(({ state, waitsForLock, isMaintenance }) => state === 'active' && !waitsForLock && !isMaintenance)
      .filter(({ queryMs }) => queryMs >= context.settings.thresholds.runawayQuery)
      .sort((a, b) => b.queryMs - a.queryMs)
      .map((each) => ({ key: keyOf(each), text: describeSession(each, context), targets: [remedy.targetOf(each)] }));
    return { found, unchecked: whyHidden(sessions) };
  },
};

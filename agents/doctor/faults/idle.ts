import type { Fault } from '../fault.js';
import { describeLongest, describeSession, keyOf, readSessions, whyHidden } from '../sessions.js';
import { signalling } from '../signals.js';

const remedy = signalling({
  name: 'end_idle_transaction',
  description: 'Ends each session that is idle in a transaction. Its transaction is rolled back.',
  risk: 0.6,
  send: 'pg_terminate_backend',
  since: 'stateChange',
  stillHolds: (sql) => sql`a.state like 'idle in transaction%'`,
  byHand: 'Ask whoever runs that application to finish the transaction, or have the session ended.',
  afterwards: 'Tell whoever runs that application that its unsaved changes were undone, and ask why it left them open.',
});

export const idleTransaction: Fault = {
  name: 'idle_transaction',
  topic: 'idle',
  title: 'idle transaction',
  description: 'A session has left a transaction open',
  prior: 0.1,
  sign: { name: 'sessions_idle_in_transaction', vital: 'idleInTransaction', from: 1, otherwise: 0.2 },
  mayBlock: true,
  remedy,

  async examine(context) {
    const sessions = await readSessions(context);
    const limit = context.settings.thresholds.idleTransaction;
    const idle = sessions.filter(
      ({ state, isMaintenance }) => state?.startsWith('idle in transaction') && !isMaintenance,
    );
    const found = idle
      .filter(({ stateMs }) => stateMs >= limit)
      .sort((a, b) => b.stateMs - a.stateMs)
      .map((each) => ({
        key: keyOf(each),
        where: `in session ${each.pid}`,
        text: describeSession(each, context, limit),
        targets: [remedy.targetOf(each)],
      }));
    const normal = describeLongest(
      'idle transaction',
      idle.map(({ stateMs }) => stateMs),
      limit,
    );
    return { found, normal, unchecked: whyHidden(sessions) };
  },
};

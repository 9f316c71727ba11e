import type { Fault } from '../fault.js';
import { describeSession, keyOf, readSessions, whyHidden } from '../sessions.js';
import { signalling } from '../signals.js';

const remedy = signalling({
  name: 'end_idle_transaction',
  description: 'Ends each session that is idle in a transaction. Its transaction is rolled back.',
  risk: 0.6,
  send: 'pg_terminate_backend',
  since: 'stateChange',
  stillHolds: (sql) => sql`a.state like 'idle in transaction%'`,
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
    const found = sessions
      .filter(({ state, isMaintenance }) => state?.startsWith('idle in transaction') && !isMaintenance)
      .filter(({ stateMs }) => stateMs >= context.settings.thresholds.idleTransaction)
      .sort((a, b) => b.stateMs - a.stateMs)
      .map((each) => ({ key: keyOf(each), text: describeSession(each, context), targets: [remedy.targetOf(each)] }));
    return { found, unchecked: whyHidden(sessions) };
  },
};

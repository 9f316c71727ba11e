import type { Fault } from '../fault.js';
import { checkTimeLimit } from '../sessions.js';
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

  examine: (context) =>
    checkTimeLimit(context, {
      what: 'idle transaction',
      limitMs: context.settings.thresholds.idleTransaction,
      appliesTo: ({ state }) => state?.startsWith('idle in transaction') ?? false,
      timeOf: ({ stateMs }) => stateMs,
      targetOf: (session) => remedy.targetOf(session),
    }),
};

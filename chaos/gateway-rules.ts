// The rules on calls through the gateway. Those on writes, approvals and results in rules.ts cover these calls too.
import { groupBy, type LedgerIndex } from './ledger-index.js';
import { ofType } from './ledger.js';
import type { Findings } from './violations.js';

export function* checkGatewayCalls({ entries, isRunOver, runsOf }: LedgerIndex): Findings {
  const answersTo = groupBy(ofType(entries, 'gateway_answer'), ({ op }) => op);
  const told = new Set(ofType(entries, 'told').map(({ op }) => op));
  for (const { op } of ofType(entries, 'gateway_call')) {
    if (!told.has(op) && isRunOver) yield ['stuck', `the client of ${op} never got a result`];

    const skips = answersTo(op).filter(({ status }) => status === 'skipped');
    const skipped = new Set(skips.map(({ callId }) => callId));
    if (runsOf(op).some(({ key }) => skipped.has(key)))
      yield ['misreported', `${op} started, and its client was told that it was skipped`];

    // A call that was skipped did nothing, so sending it again is a new call.
    const calls = new Set(answersTo(op).flatMap(({ callId }) => (callId && !skipped.has(callId) ? callId : [])));
    if (calls.size > 1 && isRunOver) yield ['repeated', `the retries of ${op} became ${calls.size} calls`];
  }
}

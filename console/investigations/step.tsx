import type { ReactNode } from 'react';
import type { Receipt } from '../../core/investigations/receipts.js';
import { shorten } from '../../core/kernel/base/text.js';
import { Fact, Facts } from '../ui/layout.js';
import { labelOf } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { duration } from '../ui/time.js';

export function decisionOf({ command, verification }: Receipt): string {
  const wait = 'waitMs' in command && command.waitMs >= 1000 ? ` in ${duration(command.waitMs)}` : '';
  switch (command.type) {
    case 'execute':
      return `Chose ${command.action}`;
    case 'collect_active_evidence':
      return `Probes with ${command.action}${wait}`;
    case 'replan':
      return verification ? `Weighed the result of ${verification.action}` : `Plans again${wait}`;
    case 'await_review':
      return `Asked for a review of ${command.action}`;
    case 'complete':
      return 'Completed';
    case 'halt':
      return `Halted: ${labelOf(command.stop).toLowerCase()}`;
    default:
      // From a newer server.
      return 'Went on';
  }
}

function lines(pairs: [name: string, text: string][]): ReactNode {
  if (pairs.length === 0) return null;
  return (
    <ul className="plain stack jobs-plain">
      {pairs.map(([name, text], at) => (
        <li key={at}>
          <Text as="strong">{name}</Text> <Text>{text}</Text>
        </li>
      ))}
    </ul>
  );
}

export function StepReasons({ step }: { step: Receipt }) {
  const { evidence, expired, verification, directive, why, passedOver = [] } = step;
  const byReason = new Map<string, string[]>();
  for (const { action, detail } of passedOver) byReason.set(detail, [...(byReason.get(detail) ?? []), action]);
  const cites = verification?.cites.length ? ` (${verification.cites.join(', ')})` : '';
  return (
    <div className="small jobs-reasons">
      <Facts>
        <Fact name="Saw">
          {lines(
            evidence.map(({ id, fact, value }) => [fact, `= ${shorten(JSON.stringify(value) ?? '', 400)} (${id})`]),
          )}
        </Fact>
        <Fact name="Expired">{expired.length > 0 && <Text>{expired.join(', ')}</Text>}</Fact>
        <Fact name="Verdict">
          {verification && lines([[`${labelOf(verification.outcome)}:`, verification.why + cites]])}
        </Fact>
        <Fact name="Why">
          <Message>{directive?.rule ? `${why} (rule ${directive.rule})` : why}</Message>
        </Fact>
        <Fact name="Passed over">
          {lines([...byReason].map(([detail, actions]) => [`${actions.join(', ')}:`, detail]))}
        </Fact>
      </Facts>
    </div>
  );
}

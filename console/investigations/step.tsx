import type { ReactNode } from 'react';
import type { Step } from '../../core/investigations/labels.js';
import { namesIn, type Names } from '../../core/investigations/wording/names.js';
import { grouped } from '../../core/investigations/wording/phrases.js';
import { detailsOf, titleOf } from '../../core/investigations/wording/steps.js';
import { shorten } from '../../core/kernel/base/text.js';
import { Fact, Facts } from '../ui/layout.js';
import { whole } from '../ui/numbers.js';
import { labelOf } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { duration } from '../ui/time.js';

export function decisionOf(step: Step, names = namesIn([step])): string {
  return titleOf(step, names, duration);
}

function lines(pairs: [name: string, text: string][]): ReactNode {
  if (pairs.length === 0) return null;
  return (
    <ul className="plain stack jobs-plain">
      {pairs.map(([name, text], at) => (
        <li key={at}>
          {name && <Text as="strong">{`${name} `}</Text>}
          <Text>{text}</Text>
        </li>
      ))}
    </ul>
  );
}

export function StepReasons({ step, names = namesIn([step]) }: { step: Step; names?: Names }) {
  const { saw, result, purpose, source, why, notChosen } = detailsOf(step, names);
  return (
    <div className="stack small jobs-reasons">
      <Facts>
        <Fact name="Saw">{lines(saw.map((text) => ['', text]))}</Fact>
        <Fact name="Result" text={result} />
        <Fact name="What it does" text={purpose} />
        <Fact name="Came from" text={source} />
        <Fact name="Why" text={why} />
        <Fact name="Not chosen">{lines(notChosen.map(([actions, reason]) => [`${actions}:`, reason]))}</Fact>
      </Facts>
      <details>
        <summary>Technical details</summary>
        <TechnicalDetails step={step} />
      </details>
    </div>
  );
}

/** The step in the engine's own terms and numbers. */
function TechnicalDetails({ step }: { step: Step }) {
  const { evidence, expired, verification, directive, why, passedOver = [], spent } = step;
  const cites = verification?.cites.length ? ` (${verification.cites.join(', ')})` : '';
  const reasons = grouped(passedOver.map(({ action, detail }) => [action, detail]));
  return (
    <Facts>
      <Fact name="Evidence">
        {lines(evidence.map(({ id, fact, value }) => [fact, `= ${shorten(JSON.stringify(value) ?? '', 400)} (${id})`]))}
      </Fact>
      <Fact name="Expired" text={expired.join(', ')} />
      <Fact name="Verdict">
        {verification && lines([[`${labelOf(verification.outcome)}:`, verification.why + cites]])}
      </Fact>
      <Fact name="Reason">
        <Message>{directive?.rule ? `${why} (rule ${directive.rule})` : why}</Message>
      </Fact>
      <Fact name="Passed over">{lines(reasons.map(([detail, actions]) => [`${actions.join(', ')}:`, detail]))}</Fact>
      <Fact name="Cost so far">{whole(spent)}</Fact>
    </Facts>
  );
}

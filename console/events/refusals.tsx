import { countRefusals, groupByCause, UNVERIFIED_NOTE } from '../../core/events/webhook-refusals.js';
import type { Refusal } from '../../core/events/webhooks.js';
import { Notice } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';

/** The deliveries that one webhook refused, by cause. */
export function Refusals({ refusals }: { refusals: Refusal[] }) {
  if (refusals.length === 0) return null;
  return (
    <div className="stack tight events-refusals">
      <strong>Refused {countRefusals(refusals)}</strong>
      {groupByCause(refusals).map(({ code, message, remedy, verified, deliveries }) => (
        <Notice key={[verified, code, message].join()} tone={verified ? 'bad' : 'warn'} title={code}>
          <Message>{message}</Message> {!verified && UNVERIFIED_NOTE}
          <p>
            <Message>{remedy}</Message>
          </p>
          <details open={deliveries.length <= 3}>
            <summary>Deliveries ({deliveries.length})</summary>
            {deliveries.map(({ at, deliveryId }) => (
              <div key={deliveryId ?? at}>
                <Text as="code" exact>
                  {deliveryId ?? 'No id'}
                </Text>{' '}
                <Time at={at} />
              </div>
            ))}
          </details>
        </Notice>
      ))}
    </div>
  );
}

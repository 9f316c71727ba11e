import { countRefusals, groupByCause, UNVERIFIED_NOTE } from '../../core/events/webhook-refusals.js';
import type { Refusal } from '../../core/events/webhooks.js';
import { Notice } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';

/** The deliveries that one webhook refused and that have not arrived since, by cause. */
export function Refusals({ refusals }: { refusals: Refusal[] }) {
  if (refusals.length === 0) return null;
  return (
    <div className="stack tight events-refusals">
      <strong>Refused {countRefusals(refusals)}, still missing</strong>
      {groupByCause(refusals).map(({ code, message, reason, remedy, verified, deliveries }) => (
        <Notice key={[verified, code, message].join()} tone={verified ? 'bad' : 'warn'} title={reason}>
          {!verified && UNVERIFIED_NOTE}
          <p>
            <Message>{remedy}</Message>
          </p>
          <details>
            <summary>Details ({deliveries.length})</summary>
            <p>
              <Message>{message}</Message>
            </p>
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

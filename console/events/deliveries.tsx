import { Link } from 'wouter';
import type { WebhookDelivery } from '../../core/events/webhooks.js';
import { path } from '../ui/links.js';
import { Badge, labelOf, type Tone } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';

const TONES: Record<WebhookDelivery['outcome'], Tone> = { accepted: 'good', duplicate: 'neutral', refused: 'bad' };
const SHOWN_AT_FIRST = 5;

/** One webhook's last deliveries, newest first. */
export function Deliveries({ source, deliveries }: { source: string; deliveries: WebhookDelivery[] }) {
  if (deliveries.length === 0) return <p className="muted small events-deliveries">No recent deliveries.</p>;
  const list = (label: string, some: WebhookDelivery[]) => (
    <ul className="stack tight" aria-label={`${label} to ${source}`}>
      {some.map((delivery, at) => (
        <Row key={at} delivery={delivery} />
      ))}
    </ul>
  );
  return (
    <div className="stack tight events-deliveries">
      <strong>Last deliveries</strong>
      {list('Last deliveries', deliveries.slice(0, SHOWN_AT_FIRST))}
      {deliveries.length > SHOWN_AT_FIRST && (
        <details>
          <summary>Earlier ones</summary>
          {list('Earlier deliveries', deliveries.slice(SHOWN_AT_FIRST))}
        </details>
      )}
    </div>
  );
}

function Row({ delivery: { at, outcome, reason, event } }: { delivery: WebhookDelivery }) {
  return (
    <li className="split events-standing">
      <Badge tone={TONES[outcome]}>{labelOf(outcome)}</Badge>
      <p>
        {reason && <Message>{reason}</Message>} {event && outcome === 'refused' && 'It did arrive at another time: '}
        {event && (
          <Link href={path`/events/${event.id}`}>
            <Text>{event.type}</Text>
          </Link>
        )}
        {!event && outcome !== 'refused' && <span className="muted">Its event has since been deleted.</span>}
      </p>
      <Time className="muted small" at={at} />
    </li>
  );
}

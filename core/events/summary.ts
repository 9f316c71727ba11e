// One line that says what an event is about, for lists.
import { isRecord } from '../kernel/base/json.js';
import { capitalize, shorten } from '../kernel/base/text.js';
import { describeGithubEvent } from './github-summary.js';

const SUMMARY_CHARS = 200;
/** A huge payload is not walked to its end. */
const MAX_FIELDS = 2000;
const MAX_LISTED = 4;

/** The fields that usually say what happened, the best first. */
const HEADLINES = ['title', 'subject', 'summary', 'message', 'text', 'description', 'body', 'name'];
/** Objects that say where or by whom. Their names and descriptions are the same for every event. */
const SURROUNDINGS =
  /^(repo(sitory)?|project|organi[sz]ation|org|account|team|workspace|app|sender|actor|owner|user)$/i;
const BOOKKEEPING =
  /^(id|type|object|event|timestamp|created|livemode|(api_)?version)$|(_id|[a-z]Id|_at|[a-z]At|[uU]rl)$/;

export function summaryOf({ type, payload }: { type: string; payload: unknown }): string {
  const line = describeGithubEvent(type, payload) ?? [inWords(type), detailOf(payload)].filter(Boolean).join(': ');
  return shorten(line.replace(/\s+/g, ' ').trim(), SUMMARY_CHARS);
}

/** Turns `invoice.payment_failed` into `Invoice payment failed`. */
function inWords(type: string): string {
  return capitalize(type.replace(/[._:]+/g, ' ').trim());
}

/** A field such as `title` or `message`, or else the first few fields. */
function detailOf(payload: unknown): string {
  const fields = fieldsOf(payload);
  const texts = fields.filter(([, value]) => typeof value === 'string');
  const [headline] = HEADLINES.flatMap((name) => texts.filter(([key]) => key.toLowerCase() === name));
  if (headline) return String(headline[1]);
  const telling = fields.filter(([key]) => !BOOKKEEPING.test(key));
  return (telling.length > 0 ? telling : fields)
    .slice(0, MAX_LISTED)
    .map(([key, value]) => `${key.replaceAll('_', ' ')} ${shorten(String(value), SUMMARY_CHARS)}`.trim())
    .join(' · ');
}

type Field = [name: string, value: unknown];

/** The plain values that are not blank, the shallowest first. A list's items have the list's name. */
function fieldsOf(payload: unknown): Field[] {
  const queue: Field[] = [['', payload]];
  for (const [key, value] of queue) {
    if (queue.length >= MAX_FIELDS) break;
    if (Array.isArray(value)) queue.push(...value.slice(0, MAX_LISTED).map((item): Field => [key, item]));
    else if (isRecord(value) && !SURROUNDINGS.test(key)) queue.push(...Object.entries(value).slice(0, MAX_FIELDS));
  }
  return queue.filter(([, value]) => (typeof value === 'string' ? value.trim() : typeof value !== 'object'));
}

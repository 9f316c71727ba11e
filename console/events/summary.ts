import { shorten } from '../../core/kernel/base/text.js';

const SUMMARY_FIELDS = ['title', 'subject', 'summary', 'message', 'text', 'description', 'body', 'full_name', 'name'];

/** A one-line summary of an event: a field such as `title` or `message`, or else its first few fields. */
export function summaryOf(excerpt: string): string {
  const fields = fieldsOf(parse(excerpt));
  const texts = fields.filter(([, value]) => typeof value === 'string' && value.trim());
  const [telling] = SUMMARY_FIELDS.flatMap((name) => texts.filter(([key]) => key.toLowerCase() === name));
  const listed = fields.slice(0, 4).map(([key, value]) => (key ? `${key}: ${String(value)}` : String(value)));
  return shorten((telling ? String(telling[1]) : listed.join(' · ')).replace(/\s+/g, ' '), 200);
}

function parse(excerpt: string): unknown {
  try {
    return JSON.parse(excerpt);
  } catch {
    return excerpt;
  }
}

/** Every plain value with its name, the shallowest first. */
function fieldsOf(payload: unknown): [string, unknown][] {
  const queue: [string, unknown][] = [['', payload]];
  for (const [, value] of queue) if (typeof value === 'object' && value) queue.push(...Object.entries(value));
  return queue.filter(([, value]) => typeof value !== 'object');
}

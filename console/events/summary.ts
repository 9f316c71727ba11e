import { shorten } from '../../core/kernel/base/text.js';

const TELLING = ['title', 'subject', 'summary', 'message', 'text', 'description', 'body', 'full_name', 'name'];

/** A line that tells one event from the next: the field that usually says what happened, or else its first few. */
export function gistOf(excerpt: string): string {
  const fields = fieldsOf(parse(excerpt));
  const texts = fields.filter(([, value]) => typeof value === 'string' && value.trim());
  const [telling] = TELLING.flatMap((name) => texts.filter(([key]) => key.toLowerCase() === name));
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

// The desk's books: one JSON record a line, only ever appended to. The accounts in it are made up.
// Add a ticket line to give the agent more work, or delete the file to start over.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

export type Entry =
  | { type: 'ticket'; id: string; customer: string; text: string }
  | { type: 'charge'; id: string; customer: string; item: string; amount: number; at: string }
  | { type: 'refund'; chargeId: string; amount: number; key: string; at: string }
  | { type: 'credit'; amount: number; key: string }
  | { type: 'reply'; ticketId: string; text: string };

const FILE = process.env.SUPPORT_LEDGER ?? fileURLToPath(new URL('../support-ledger.jsonl', import.meta.url));

const OPENING: Entry[] = [
  { type: 'charge', id: 'ch_101', customer: 'acct_1', item: 'Team plan', amount: 49, at: '2026-03-01T09:00:04Z' },
  { type: 'charge', id: 'ch_102', customer: 'acct_1', item: 'Team plan', amount: 49, at: '2026-03-01T09:00:31Z' },
  { type: 'charge', id: 'ch_201', customer: 'acct_2', item: 'Solo plan', amount: 12, at: '2026-02-03T17:20:00Z' },
  { type: 'charge', id: 'ch_202', customer: 'acct_2', item: 'Solo plan', amount: 12, at: '2026-03-03T17:20:00Z' },
  { type: 'ticket', id: 't_1', customer: 'acct_1', text: 'You charged my card twice for March.' },
  { type: 'ticket', id: 't_2', customer: 'acct_2', text: 'I see two payments of $12. Is one a mistake?' },
];

const toLine = (entry: Entry) => `${JSON.stringify(entry)}\n`;

function read(): string {
  if (!existsSync(FILE)) writeFileSync(FILE, OPENING.map(toLine).join(''));
  return readFileSync(FILE, 'utf8');
}

export function entries<Type extends Entry['type']>(type: Type): Extract<Entry, { type: Type }>[] {
  const lines = read()
    .split(/[\r\n]+/)
    .map((line) => line.trim());
  const all = lines.filter(Boolean).map((line) => JSON.parse(line) as Entry);
  return all.filter((entry): entry is Extract<Entry, { type: Type }> => entry.type === type);
}

export function append<T extends Entry>(entry: T): T {
  appendFileSync(FILE, (read().endsWith('\n') ? '' : '\n') + toLine(entry), { flush: true });
  return entry;
}

export function openTickets() {
  const answered = new Set(entries('reply').map((reply) => reply.ticketId));
  return entries('ticket').filter((ticket) => !answered.has(ticket.id));
}

export function refundedOf(chargeId: string): number {
  return entries('refund').reduce((sum, refund) => sum + (refund.chargeId === chargeId ? refund.amount : 0), 0);
}

export function chargesOf(customer: string) {
  return entries('charge')
    .filter((charge) => charge.customer === customer)
    .map(({ id, item, amount, at }) => ({ id, item, amount, at, refunded: refundedOf(id) }));
}

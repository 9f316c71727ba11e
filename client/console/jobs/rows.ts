import type { LogEntry } from '../../../core/log.js';
import { turnOf } from './draft.js';

export type Entry<Type extends LogEntry['type']> = Extract<LogEntry, { type: Type }>;

export interface Row {
  entry: LogEntry;
  /** A call's result, or an approval as it closed. */
  closing?: LogEntry;
  /** The turn that begins here. */
  turn?: number;
}

/** What closes something is shown with what it closes. */
export function rowsOf(entries: LogEntry[]): Row[] {
  const rows: Row[] = [];
  const open = new Map<string, Row>();
  let lastTurn = 0;
  for (const entry of entries) {
    const id = entry.type === 'approval' ? entry.approvalId : 'callId' in entry ? entry.callId : undefined;
    const opened = id !== undefined && entry.type !== 'tool_call' && open.get(id);
    if (opened) {
      opened.closing = entry;
      continue;
    }
    const turn = turnOf(entry) ?? 0;
    const row = { entry, turn: turn > lastTurn ? turn : undefined };
    lastTurn = Math.max(lastTurn, turn);
    rows.push(row);
    if (id !== undefined) open.set(id, row);
  }
  return rows;
}

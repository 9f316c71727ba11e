import type { Delta } from '../../../core/kernel/jobs/log.js';
import { slice } from '../../../core/kernel/base/text.js';
import { sendDelta } from '../../../store/kernel/base/changes.js';
import type { Database } from '../../../store/kernel/base/database.js';

const FLUSH_MS = 40;
/** A notification holds 8,000 bytes, and JSON can make six of one character. */
const CHUNK_CHARS = 1000;

/** Sends a reply's text to whoever is watching, in batches. It is never stored, and a batch that is lost stays lost. */
export function deltaSender(db: Database, jobId: string, turn: Pick<Delta, 'turn' | 'attempt'>) {
  const pending = { reasoning: '', text: '' };
  let timer: NodeJS.Timeout | undefined;
  let sending = Promise.resolve();

  async function flush(): Promise<void> {
    for (const kind of ['reasoning', 'text'] as const) {
      while (pending[kind]) {
        const text = slice(pending[kind], 0, CHUNK_CHARS);
        pending[kind] = pending[kind].slice(text.length);
        await sendDelta(db, jobId, { type: 'delta', kind, text, ...turn }).catch(() => {});
      }
    }
    timer = undefined;
  }

  return {
    add: (kind: Delta['kind'], text: string): void => {
      pending[kind] += text;
      timer ??= setTimeout(() => void (sending = flush()), FLUSH_MS);
    },
    /** Drops what has not gone out, since the whole message is about to, and lets no delta follow that message. */
    async close(): Promise<void> {
      clearTimeout(timer);
      Object.assign(pending, { reasoning: '', text: '' });
      await sending;
    },
  };
}

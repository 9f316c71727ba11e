import { useEffect, useState, useSyncExternalStore } from 'react';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { Delta, LogEntry } from '../../core/kernel/jobs/log.js';
import { api } from '../api/client.js';
import { endsDraft, appendDelta, turnOf, type Draft } from './draft.js';
import { isLive, refreshJob } from './queries.js';

const BATCH_MS = 80;
const RECONNECT_MS = 1000;
/** A finished job's log can still grow, by a late result or a verdict. */
const FINISHED_MS = 10_000;
const CHANGES_STATUS = new Set(['approval', 'intervention', 'end']);

export interface Log {
  /** Undefined until the existing entries have been loaded. */
  entries?: LogEntry[];
  draft?: Draft;
  error: Error | null;
}

/** A browser allows six connections to a server, so a stream is held only for a live job in a visible tab. */
export function useLog(job: Job): Log {
  const [log, setLog] = useState<Log>({ error: null });
  const [reader] = useState(() => new LogReader(job.id, setLog));
  const isVisible = useSyncExternalStore(onVisibilityChange, () => document.visibilityState === 'visible');
  const streams = isLive(job);
  useEffect(() => {
    if (!isVisible) return undefined;
    const stop = new AbortController();
    void reader.follow(streams, stop.signal);
    return () => stop.abort();
  }, [reader, isVisible, streams, job.endedAt]);
  return log;
}

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

class LogReader {
  #entries: LogEntry[] = [];
  #shown: LogEntry[] | undefined;
  #draft: Draft | undefined;
  #turns = 0;
  #batch: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly jobId: string,
    private readonly onChange: (log: Log) => void,
  ) {}

  get #unread() {
    return { params: { id: this.jobId }, query: { after: this.#after } };
  }

  get #after(): number {
    return this.#entries.at(-1)?.seq ?? 0;
  }

  /** Fetches pages before each stream, because they report the log's end and the cause of an error. A stream does not. */
  async follow(streams: boolean, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      let waitMs = streams ? RECONNECT_MS : FINISHED_MS;
      try {
        await this.#catchUp(signal);
        if (streams && !signal.aborted) await this.#stream(signal);
      } catch (error) {
        if (!this.#shown) this.onChange({ error: error as Error });
        waitMs = RECONNECT_MS;
      }
      await new Promise((resolve) => setTimeout(resolve, waitMs));
    }
  }

  async #catchUp(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const { items, next } = await api.get('/jobs/:id/log', this.#unread);
      for (const entry of items) this.#add(entry);
      if (items.some(({ type }) => CHANGES_STATUS.has(type))) refreshJob(this.jobId);
      if (next === null) return this.#publish();
    }
  }

  #stream(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const source = new EventSource(api.urlOf('/jobs/:id/log', this.#unread));
      source.addEventListener('message', ({ data }: MessageEvent<string>) => {
        const entry = JSON.parse(data) as LogEntry;
        this.#add(entry);
        if (CHANGES_STATUS.has(entry.type)) refreshJob(this.jobId);
        this.#publishSoon();
      });
      source.addEventListener('delta', ({ data }: MessageEvent<string>) => {
        const delta = JSON.parse(data) as Delta;
        if (delta.turn === 0 || delta.turn > this.#turns) this.#draft = appendDelta(this.#draft, delta);
        this.#publishSoon();
      });
      const close = () => {
        source.close();
        signal.removeEventListener('abort', close);
        // Missed deltas are not resent, so drop the draft rather than show it with a gap.
        this.#draft = undefined;
        this.#publishSoon();
        resolve();
      };
      source.addEventListener('error', close);
      signal.addEventListener('abort', close);
    });
  }

  #add(entry: LogEntry): void {
    if (entry.seq <= this.#after) return;
    this.#entries.push(entry);
    this.#turns = turnOf(entry) ?? this.#turns;
    if (this.#draft && endsDraft(entry, this.#draft)) this.#draft = undefined;
  }

  #publishSoon(): void {
    this.#batch ??= setTimeout(() => this.#publish(), BATCH_MS);
  }

  #publish(): void {
    clearTimeout(this.#batch);
    this.#batch = undefined;
    if (this.#shown?.length !== this.#entries.length) this.#shown = [...this.#entries];
    this.onChange({ entries: this.#shown, draft: this.#draft, error: null });
  }
}

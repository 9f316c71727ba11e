// What a harness says: the live stream, and the messages in the job's log.
import { HARNESS_LIMITS } from '../../core/harnesses/limits.js';
import { invalidRequest, LongwatchError } from '../../core/kernel/base/errors.js';
import { digest } from '../../core/kernel/base/ids.js';
import { wellFormed } from '../../core/kernel/base/json.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import type { Delta } from '../../core/kernel/jobs/log.js';
import { rememberSaid } from '../../store/harnesses/jobs.js';
import { appendLog } from '../../store/kernel/jobs/log.js';
import { deltaSender } from '../kernel/turns/deltas.js';
import type { Run } from './run.js';

export function checkText(where: string, text: unknown): asserts text is string {
  if (typeof text !== 'string') throw invalidRequest(`${where} takes a string.`);
  if (text.length > LIMITS.replyChars)
    throw new LongwatchError(
      'too_large',
      `${where} takes at most ${LIMITS.replyChars} characters. Say less at a time.`,
    );
}

export class Messages {
  /** The text of this run's last message. */
  last: string | undefined;

  /** What earlier runs said that this one has not repeated yet. */
  #earlier: string[];
  #deltas: ReturnType<typeof deltaSender> | undefined;
  #streamedChars = 0;

  constructor(private readonly run: Run) {
    this.#earlier = [...run.start.stored.said];
  }

  stream(text: string, kind: Delta['kind']): void {
    const { services, start, signal, hasReturned } = this.run;
    checkText('host.stream', text);
    this.#streamedChars += text.length;
    if (signal.aborted || hasReturned || this.#streamedChars > LIMITS.replyChars) return;
    this.#deltas ??= deltaSender(services.db, start.job.id, { turn: 0, attempt: start.job.attempt });
    this.#deltas.add(kind === 'reasoning' ? kind : 'text', text);
  }

  /** Call it at once, before anything more is streamed. It resolves when no more of that stream will arrive. */
  async endStream(): Promise<void> {
    const deltas = this.#deltas;
    this.#deltas = undefined;
    this.#streamedChars = 0;
    await deltas?.close();
  }

  async say(text: string, reasoning: string | undefined): Promise<void> {
    const { run } = this;
    checkText('host.say', text);
    checkText('host.say', reasoning ?? '');
    run.signal.throwIfAborted();
    const streamEnded = this.endStream();
    if (text) this.last = text;
    const said = digest(wellFormed([text, reasoning ?? '']));
    const repeats = this.#earlier.indexOf(said);
    // Once the run says something new, it is no longer catching up.
    this.#earlier = repeats < 0 ? [] : this.#earlier.slice(repeats + 1);
    if (repeats >= 0 || !(text || reasoning)) return;

    await run.inOrder(async () => {
      await streamEnded;
      await run.commit(async (sql, job) => {
        await appendLog(sql, job, {
          type: 'message',
          role: 'assistant',
          text,
          reasoning,
          turn: Math.max(1, job.turns),
        });
        await rememberSaid(sql, job, said, HARNESS_LIMITS.rememberedMessages);
      });
    });
  }
}

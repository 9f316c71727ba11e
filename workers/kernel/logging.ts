import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import { pino, type Logger } from 'pino';
import type { Env } from '../../core/kernel/turns/models.js';
import { redactorFor } from '../../core/kernel/base/redaction.js';
import { visible } from '../../core/kernel/base/text.js';

/** Logs go to standard error: as JSON lines, or as plain ones when a person is reading. Secrets are hidden. */
export function createLogger(env: Env, plain = process.stderr.isTTY): Logger {
  const asked = env.LONGWATCH_LOG_LEVEL?.toLowerCase() ?? '';
  const level = asked === 'silent' || Object.hasOwn(pino.levels.values, asked) ? asked : 'info';
  const write = (line: string) => {
    // The environment is read each time, since a .env or the local stack may add to it later.
    const entry = redactorFor(env).value(JSON.parse(line));
    process.stderr.write(plain ? toPlain(entry) : `${JSON.stringify(entry)}\n`);
  };
  return pino({ level, base: undefined }, { write });
}

function toPlain(entry: unknown): string {
  type Entry = { level: number; time: number; msg: string; err?: { message?: string } };
  const { level, time, msg, err, ...fields } = entry as Entry;
  const details = [err?.message, Object.keys(fields).length > 0 && JSON.stringify(fields)].filter(Boolean);
  return `${visible([new Date(time).toISOString().slice(11, 19), pino.levels.labels[level], msg, ...details].join('  '))}\n`;
}

/** SDK messages that the job's log or our own log already reports, more clearly and without a stack trace. */
const ALREADY_REPORTED =
  /^(Workflow failed|Activity failed|Activity not found on completion|Error while recording heartbeat)/;

/** Sends the SDK's logs to `log`, and turns off its handling of OS signals. Only for processes that Longwatch owns. */
export function installRuntime(log: Logger): void {
  const logger = new DefaultLogger('WARN', ({ level, message, meta }) => {
    const { error: err, workflowId: job } = (meta ?? {}) as { error?: unknown; workflowId?: unknown };
    log[ALREADY_REPORTED.test(message) ? 'debug' : level === 'ERROR' ? 'error' : 'warn']({ err, job }, message);
  });
  const filter = makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' });
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
}

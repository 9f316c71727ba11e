import { z } from 'zod';
import { fields } from '../../core/kernel/agents/config-fields.js';
import { duration, type Duration } from '../../core/kernel/base/durations.js';

export interface AcpOptions {
  /** The program that speaks the Agent Client Protocol on its standard input and output. No shell reads it. */
  command: string;
  /** @default [] */
  args?: string[];
  /** The folder that the agent works in. @default the worker's */
  cwd?: string;
  /** The agent's variables. Of the worker's it gets only HOME, LOGNAME, PATH, SHELL, TERM and USER. @default none */
  env?: Record<string, string | undefined>;
  /** How long the agent is kept running while a call waits for a person. @default '15s' */
  hold?: Duration;
}

// Node's own error for this would quote the value, which may be a secret.
const text = z.string().refine((value) => !value.includes('\0'), 'must not contain a NUL character');

export const optionsSchema = fields(
  {
    command: text.min(1, 'must name a program'),
    args: z.array(text).optional(),
    cwd: text.optional(),
    env: z.record(text, text.optional()).optional(),
    hold: duration('1ms', '10m').optional(),
  },
  '{ command, args, cwd, env }',
);

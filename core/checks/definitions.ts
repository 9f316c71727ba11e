import { z } from 'zod';
import type { Agent } from '../definitions.js';
import type { Env } from '../models.js';

/** What an agent's `checks` may be. */
export type Checks = unknown;

export const checksField = z.unknown().optional();

export interface ReadyChecks {
  /** Changes whenever a case or a setting does. */
  digest: string;
  /** For one whole comparison. */
  timeoutMs: number;
}

/** Undefined for an agent with no cases. */
export function prepareChecks(
  _agent: Agent,
  _path: string,
  _known: { tools: string[]; env: Env },
): ReadyChecks | undefined {
  return undefined;
}

import type { ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import type { Basics } from '../basics.js';

/** The tools of an agent that has `maintenance`. */
export function caseTools(_basics: Basics, _agent: ReadyAgent): ReadyTool[] {
  return [];
}

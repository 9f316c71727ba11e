import { messageOf } from '../kernel/base/errors.js';
import { asStored, findUnstorable, isDeeperThan, isRecord, type JsonObject } from '../kernel/base/json.js';
import { LIMITS } from '../kernel/base/limits.js';
import { shorten } from '../kernel/base/text.js';
import { factsIn, valuesOf } from './knowledge.js';
import type { ReadyPlaybook } from './playbooks.js';
import { actionOf, InvestigationError, type State } from './state.js';

export function argsOf(playbook: ReadyPlaybook, state: State, name: string): JsonObject {
  const { args = {} } = actionOf(playbook, name).definition;
  try {
    const value: unknown =
      typeof args === 'function'
        ? args(valuesOf(factsIn(state.knowledge)), state.subject, { settings: playbook.settings })
        : args;
    if (value instanceof Promise) value.catch(() => {});
    if (!isRecord(value) || isDeeperThan(value, LIMITS.nesting) || findUnstorable(value, 'args'))
      throw new Error('it must give an object of plain JSON, and not a promise');
    return asStored(value) as JsonObject;
  } catch (error) {
    throw new InvestigationError('planning_failed', `the args of ${name} failed (${shorten(messageOf(error), 600)})`);
  }
}

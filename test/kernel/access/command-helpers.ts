import assert from 'node:assert/strict';
import { evaluate } from '../../../core/kernel/access/conditions.js';

export const allows = (patterns, command) => evaluate('command', { command: patterns }, { command }, false);
export const restricts = (patterns, command) => evaluate('command', { command: patterns }, { command }, true);

/** Fails with the commands for which `test` gives anything else. */
export function assertAll(test, expected, commands) {
  assert.deepEqual(
    commands.filter((command) => test(command) !== expected),
    [],
  );
}

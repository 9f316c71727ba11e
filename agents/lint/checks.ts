import { setImmediate } from 'node:timers/promises';
import { findFaults } from '../../core/notes/checks.js';
import type { Finding } from '../../core/notes/findings.js';
import type { Outline } from '../../core/notes/outline.js';

/** Runs the checks that need no model. */
export async function checkNotes(notes: Outline[]): Promise<Finding[]> {
  const batches: Finding[][] = [];
  for (const batch of findFaults(notes)) {
    batches.push(batch);
    // The worker has heartbeats to send.
    await setImmediate();
  }
  return batches.flat();
}

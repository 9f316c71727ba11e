// The console imports this file, so it imports only types.
import type { Orientation } from './orientation.js';

/** A revision that an agent has staged for all its users, and that no admin has adopted. */
export function isOffer({ scope, author, adoption }: Orientation): boolean {
  return scope.kind === 'agent' && author?.byAgent === true && !adoption;
}

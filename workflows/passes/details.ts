// What a sweep tells someone who reads it in Temporal UI.
import { workflowInfo } from '@temporalio/workflow';
import type { StartedPass, SweepCounts } from '../../core/passes/protocol.js';

/** A Schedule starts a sweep within moments of its time, unless it is backfilling or catching up. */
const LATE_MS = 10_000;

/** Says why a sweep for a time in the past did nothing. */
export function explainIfLate(counts: SweepCounts, scheduledAt: number | undefined): string | undefined {
  const isLate = scheduledAt !== undefined && workflowInfo().startTime.getTime() - scheduledAt > LATE_MS;
  if (!isLate || Object.values(counts).some((count) => count > 0)) return undefined;
  return (
    `This sweep is for a time in the past (${new Date(scheduledAt).toISOString()}), as in a backfill. ` +
    'It started no pass, because no user is due now or the Schedule is paused. ' +
    'A pass does the work that is waiting when it runs, so one pass makes up for all the times that were missed. ' +
    'To run the agent now, trigger the Schedule.'
  );
}

export function describeSweep(counts: SweepCounts, passes: StartedPass[], note: string | undefined): string {
  if (note) return note;
  // Temporal UI shows this in a frame at /render. A path with a leading slash would open in that frame, which is blocked.
  const workflows = `namespaces/${encodeURIComponent(workflowInfo().namespace)}/workflows`;
  const links = passes.map(
    ({ id, consoleUrl }) =>
      `- [\`${id}\`](${workflows}/${encodeURIComponent(id)})${consoleUrl ? ` ([in the console](<${consoleUrl}>))` : ''}`,
  );
  if (counts.started > passes.length) links.push(`- and ${counts.started - passes.length} more`);
  const outcomes = Object.entries(counts).flatMap(([outcome, count]) => (count > 0 ? `${count} \`${outcome}\`` : []));
  const summary = outcomes.length > 0 ? `Users: ${outcomes.join(', ')}.` : 'No user was due.';
  return links.length > 0 ? `${summary}\n\nPasses that it started:\n\n${links.join('\n')}` : summary;
}

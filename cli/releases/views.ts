import { visible } from '../../core/kernel/base/text.js';
import type { ReleaseChange, Standing } from '../../core/releases/contracts.js';
import { describeComeback, describeRemoval, isActive } from '../../core/releases/standing.js';
import { quoted } from '../kernel/base/output.js';
import { utcTime } from '../kernel/jobs/views.js';

/** Whether a release is active, and how it last stopped being so and came back. */
export function formatStanding(standing: Standing): string {
  const { release, activeRelease, isOnProbation, isBuiltOn, removal, comeback } = standing;
  const line = (what: string, { at, note }: ReleaseChange) =>
    `  It was ${visible(what)} at ${utcTime(at)}${note ? `: ${quoted(note)}` : '.'}`;
  return [
    isActive(standing)
      ? `${release} is active${isOnProbation ? ', on probation' : ''}.`
      : `${release} is not active. New jobs get ${activeRelease}${isBuiltOn ? ', which builds on it' : ''}.`,
    ...(removal ? [line(describeRemoval(removal), removal)] : []),
    ...(comeback ? [line(describeComeback(comeback), comeback)] : []),
  ].join('\n');
}

import type { MaintenanceInfo } from './config.js';
import type { Probation, Tally } from '../releases/contracts.js';

/** How many of its parent's last jobs a release is compared with. */
export const PARENT_JOBS = 50;

/** Allows the parent release's rate of bad jobs, plus `tolerance`. A parent with no jobs has a rate of zero. */
export function beginProbation(parent: Tally, { jobs, tolerance }: MaintenanceInfo['probation']): Probation {
  const allow = (bad: number) => Math.round((bad * jobs) / Math.max(1, parent.jobs)) + tolerance;
  const allowed = { jobs, failed: allow(parent.failed), troubled: allow(parent.troubled) };
  return { status: 'watching', parent, allowed, seen: { jobs: 0, failed: 0, troubled: 0 } };
}

/** Probation fails as soon as an allowance is exceeded, because later jobs cannot lower the counts. */
export function evaluateProbation(probation: Probation, seen: Tally): Probation {
  const { allowed } = probation;
  const isWorse = seen.failed > allowed.failed || seen.troubled > allowed.troubled;
  return { ...probation, seen, status: isWorse ? 'failed' : seen.jobs >= allowed.jobs ? 'passed' : 'watching' };
}

export function describeFailure({ seen, parent }: Probation): string {
  const of = ({ jobs, troubled, failed }: Tally) => `${troubled} of ${jobs} had trouble and ${failed} failed`;
  return `Of its first jobs, ${of(seen)}. Of the earlier release's last jobs, ${of(parent)}.`;
}

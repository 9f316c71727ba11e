// The tools and instructions of an agent with `maintenance`, and how its cases are scored.
import { fillTemplate } from '../../kernel/base/templates.js';
import type { MaintenanceInfo } from '../config.js';

export const REPORT_DISCREPANCY = 'report_discrepancy';
export const LIST_FRONTIER = 'list_frontier';
export const DECIDE_FRONTIER = 'decide_frontier';
export const SELECT_WITH_ORIENTATION = 'select_with_orientation';

export const CASE_TOOLS = [REPORT_DISCREPANCY, LIST_FRONTIER, DECIDE_FRONTIER, SELECT_WITH_ORIENTATION];

export const CASE_LIMITS = {
  /** The most evidence references that one case shows. The newest are kept. */
  evidence: 20,
  evidenceChars: 4000,
  history: 100,
  reportsPerJob: 5,
  /** For one agent and one user. */
  liveReports: 100,
  citations: 10,
  textChars: 2000,
  deferral: '365d',
} as const;

/** What is missing when no candidate could show a gain. */
export const FAILING_CHECK = 'a check that the active release fails';

/** A fault that needed a person weighs more than one that the agent may have worked around. */
export const WEIGHTS = {
  tool_error: 1,
  invalid_call: 1,
  edit: 2,
  report: 2,
  denial: 3,
  correction: 3,
  failed_job: 4,
  regression: 10,
} as const;
export type CaseKind = keyof typeof WEIGHTS;

/** Jobs count too, so that a fault in five jobs outranks one that a single job repeated five times. */
export function scoreOf({ kind, occurrences, jobs }: { kind: CaseKind; occurrences: number; jobs: number }): number {
  return WEIGHTS[kind] * (occurrences + jobs);
}

/** The tools that opting in gives an agent. */
export function caseToolNames({ frontier }: MaintenanceInfo): string[] {
  return frontier ? CASE_TOOLS : [REPORT_DISCREPANCY];
}

const RESPONSIBILITY =
  'You have a standing responsibility to notice when your instructions, skills or tools do not match what you find: ' +
  'a step that cannot work, a rule that people keep overriding, a fact that is out of date. Call {{tool}} ' +
  'once for each, then go on with your task. A report changes nothing by itself, and permits nothing.';

/** What is added to the instructions of an agent that has opted in. */
export function maintenanceInstructions({ frontier }: MaintenanceInfo, responsibility = RESPONSIBILITY): string {
  const noticing = fillTemplate(responsibility, { tool: REPORT_DISCREPANCY });
  const deciding =
    `What has been noticed is on your frontier, which ${LIST_FRONTIER} shows. With ${DECIDE_FRONTIER} you may select a ` +
    'case for repair, defer it, abandon it, or choose quiet when nothing is worth doing now.';
  return frontier ? `${noticing} ${deciding}` : noticing;
}

import type { MaintenanceInfo } from './maintenance.js';

export const REPORT_DISCREPANCY = 'report_discrepancy';

/** The tools that opting in gives an agent. */
export function caseToolNames(_maintenance: MaintenanceInfo): string[] {
  return [];
}

/** What is added to the instructions of an agent that has opted in. */
export function responsibilityOf(_maintenance: MaintenanceInfo): string {
  return `Report discrepancies with ${REPORT_DISCREPANCY}.`;
}

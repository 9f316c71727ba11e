// Runs the check for one fault, and returns the result as a playbook fact.
import { z } from 'zod';
import { messageOf } from '../../core/kernel/base/errors.js';
import { visit, ConnectionFailed, type Connection } from './connection.js';
import { findingSchema, type Fault, type Finding, type CheckResult } from './fault.js';
import { refusedConnection } from './faults/connections.js';
import type { Settings } from './options.js';

const MAX_FINDINGS = 10;
/** Under the 16 KiB that a fact may have. */
const MAX_BYTES = 14_000;

export const surveySchema = z.object({
  looked: z.boolean(),
  count: z.int(),
  suspects: z.int(),
  treatable: z.int().describe('How many of the listed findings have targets'),
  found: z.array(findingSchema).describe('The worst of them, after any that a remedy has treated'),
  uncured: z.int().describe('How many of them a remedy has treated'),
  unchecked: z.string().nullable(),
});
export type Survey = z.infer<typeof surveySchema>;

export const findingFilterSchema = z.object({
  refused: z.array(z.string()).optional().describe('Findings whose remedy was refused earlier'),
  only: z.array(z.string()).optional().describe('The only findings to offer a remedy for'),
  treated: z.array(z.string()).optional().describe('Findings that a remedy has just acted on'),
});
export type FindingFilter = z.infer<typeof findingFilterSchema>;

const REFUSED = 'Its remedy was not approved earlier. To be asked again now, start the doctor with any prompt.';

/** It does not throw: a failure is returned in `unchecked`. */
export async function survey(fault: Fault, settings: Settings, filter: FindingFilter = {}, signal?: AbortSignal) {
  try {
    return await visit(settings, (open) => surveyDuring(open, fault, settings, filter), signal);
  } catch (error) {
    const isProof = error instanceof ConnectionFailed && error.isFull && fault.name === 'connection_exhaustion';
    if (isProof) return toSurvey({ found: [refusedConnection(error.message)] }, filter);
    return { ...toSurvey({ found: [], unchecked: messageOf(error) }, filter), looked: false };
  }
}

export async function surveyDuring(open: Connection, fault: Fault, settings: Settings, filter: FindingFilter = {}) {
  const { transaction, excerpt } = open;
  return toSurvey(await transaction('read only', (sql) => fault.examine({ sql, settings, excerpt })), filter);
}

function toSurvey({ found, suspects = found.length, unchecked }: CheckResult, filter: FindingFilter): Survey {
  const uncured = found.filter(({ key }) => filter.treated?.includes(key));
  const listed = [...new Set([...uncured, ...found])].slice(0, MAX_FINDINGS).map((each) => applyFilter(each, filter));
  while (Buffer.byteLength(JSON.stringify(listed)) > MAX_BYTES) listed.pop();
  const treatable = listed.filter(({ targets }) => targets.length > 0).length;
  const counts = { count: found.length, suspects, treatable };
  return { looked: true, ...counts, found: listed, uncured: uncured.length, unchecked: unchecked ?? null };
}

function applyFilter(finding: Finding, { refused, only }: FindingFilter): Finding {
  if (finding.targets.length > 0 && refused?.includes(finding.key)) return { ...finding, targets: [], advice: REFUSED };
  return only && !only.includes(finding.key) ? { ...finding, targets: [] } : finding;
}

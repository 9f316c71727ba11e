// Runs the check for one fault, and returns the result as a playbook fact.
import { z } from 'zod';
import { messageOf } from '../../core/kernel/base/errors.js';
import { visit, VisitFailed, type Visit } from './connection.js';
import { findingSchema, type Fault, type Finding, type Sighting } from './fault.js';
import { turnedAway } from './faults/connections.js';
import type { Settings } from './options.js';

const MOST_FINDINGS = 10;
/** Under the 16 KiB that a fact may have. */
const MOST_BYTES = 14_000;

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

export const sparingSchema = z.object({
  refused: z.array(z.string()).optional().describe('Findings whose remedy was refused earlier'),
  only: z.array(z.string()).optional().describe('The only findings to offer a remedy for'),
  treated: z.array(z.string()).optional().describe('Findings that a remedy has just acted on'),
});
export type Sparing = z.infer<typeof sparingSchema>;

const REFUSED = 'Its remedy was not approved earlier. To be asked again now, start the doctor with any prompt.';

/** It does not throw: a failure is returned in `unchecked`. */
export async function survey(fault: Fault, settings: Settings, sparing: Sparing = {}, signal?: AbortSignal) {
  try {
    return await visit(settings, (open) => surveyDuring(open, fault, settings, sparing), signal);
  } catch (error) {
    const isProof = error instanceof VisitFailed && error.isFull && fault.name === 'connection_exhaustion';
    if (isProof) return toSurvey({ found: [turnedAway(error.message)] }, sparing);
    return { ...toSurvey({ found: [], unchecked: messageOf(error) }, sparing), looked: false };
  }
}

export async function surveyDuring(open: Visit, fault: Fault, settings: Settings, sparing: Sparing = {}) {
  const { transaction, excerpt } = open;
  return toSurvey(await transaction('read only', (sql) => fault.examine({ sql, settings, excerpt })), sparing);
}

function toSurvey({ found, suspects = found.length, unchecked }: Sighting, sparing: Sparing): Survey {
  const uncured = found.filter(({ key }) => sparing.treated?.includes(key));
  const listed = [...new Set([...uncured, ...found])].slice(0, MOST_FINDINGS).map((finding) => spare(finding, sparing));
  while (Buffer.byteLength(JSON.stringify(listed)) > MOST_BYTES) listed.pop();
  const treatable = listed.filter(({ targets }) => targets.length > 0).length;
  const counts = { count: found.length, suspects, treatable };
  return { looked: true, ...counts, found: listed, uncured: uncured.length, unchecked: unchecked ?? null };
}

function spare(finding: Finding, { refused, only }: Sparing): Finding {
  if (finding.targets.length > 0 && refused?.includes(finding.key)) return { ...finding, targets: [], advice: REFUSED };
  return only && !only.includes(finding.key) ? { ...finding, targets: [] } : finding;
}

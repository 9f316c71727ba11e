import type { ShownPart } from '../../../core/kernel/access/policy.js';
import { toJson } from '../base/output.js';

/** A label and one line. The part is quoted, so that its text cannot pose as the remark after it. */
export function describePart({ text, covered, rule, obstacle }: ShownPart): [label: string, line: string] {
  const remark = covered ? rule && `by ${rule.id}` : obstacle;
  return [covered ? 'covered' : 'not covered', `${toJson(text)}${remark ? ` (${remark})` : ''}`];
}

import type { Bind } from './backend.js';

export interface CaseClient {}

export function caseClient(_bind: Bind): CaseClient {
  return {};
}

export { memoryLint } from './memory-lint.js';
export { triage, type TriageOptions } from './triage.js';

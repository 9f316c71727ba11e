export { memoryLint, type LintReport, type MemoryLintOptions } from './memory-lint.js';
export { triage, type TriageOptions } from './triage.js';

// Loads the types of the options that features add to Agent and Config.
export type {} from '../core/features.js';
export { memoryLint, type LintReport, type MemoryLintOptions } from './memory-lint.js';
export { postgresDoctor, type DoctorThresholds, type PostgresDoctorOptions } from './postgres-doctor.js';
export { triage, type TriageOptions } from './triage.js';
export { maintainer, type MaintainerOptions } from './maintainer.js';

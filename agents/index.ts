export { memoryLint, type LintReport, type MemoryLintOptions } from './memory-lint.js';
export { postgresDoctor, type DoctorThresholds, type PostgresDoctorOptions } from './postgres-doctor.js';
export { triage, type TriageOptions } from './triage.js';
export { maintainer, type MaintainerOptions } from './maintainer.js';

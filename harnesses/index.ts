// Loads the types of the options that features add to Agent and Config.
export type {} from '../core/features.js';
export { acp } from './acp/harness.js';
export type { AcpOptions } from './acp/options.js';

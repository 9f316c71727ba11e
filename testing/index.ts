// Loads the types of the options that features add to Agent and Config.
export type {} from '../core/features.js';
export { environmentChecks, type EnvironmentCheck } from './environment-checks/index.js';
export { scriptedModel } from './scripted-model.js';
export type { Script, ScriptedMessage, ScriptedReply, ScriptedRequest } from './scripted-model.js';
export { startTestStack, type TestStack } from './stack.js';

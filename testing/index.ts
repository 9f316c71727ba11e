// Loads the types of the options that features add to Agent and Config.
export type {} from '../core/features.js';
export {
  scriptedModel,
  type Script,
  type ScriptedMessage,
  type ScriptedReply,
  type ScriptedRequest,
} from './scripted-model.js';
export { startTestStack, type TestStack } from './stack.js';

export {
  scriptedModel,
  type Script,
  type ScriptedMessage,
  type ScriptedReply,
  type ScriptedRequest,
} from './scripted-model.js';
export { startTestStack, type TestStack } from './stack.js';

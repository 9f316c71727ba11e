import { defineAgent, type Agent } from '../core/definitions.js';

export function memoryLint(): Agent {
  return defineAgent({ instructions: '' });
}

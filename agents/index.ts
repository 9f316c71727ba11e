export { memoryLint } from './memory-lint.js';

export { investigation, job } from './job.js';
export { sweep } from './sweep.js';

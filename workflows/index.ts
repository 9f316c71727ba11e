export { investigation, job } from './kernel/job.js';
export { sweep } from './passes/sweep.js';

// For workers that get killed. A file outside the process records each rotation, and the disk's usage follows from it.
import { appendFileSync, readFileSync } from 'node:fs';
import { fullDisk } from './disk.js';

const { LEDGER, INSTALLATION, HANGS } = process.env;
const isRotated = (jobId) => readFileSync(LEDGER, 'utf8').split('\n').includes(jobId);

function orHang(tool, jobId, result) {
  if (!HANGS || !jobId.startsWith(`${tool}-`)) return result;
  console.error(`hanging in ${jobId}`);
  return new Promise(() => {});
}

const usage = (_, { jobId }) => orHang('usage', jobId, { used: isRotated(jobId) ? 40 : 97, growing: true });
const rotate = {
  approval: false,
  run: (_, { jobId }) => (appendFileSync(LEDGER, `${jobId}\n`), orHang('rotate', jobId, 'rotated')),
  reconcile: (_, { jobId }) => isRotated(jobId) && 'rotated',
};

export default {
  name: INSTALLATION,
  heartbeatTimeout: '3s',
  agents: { disk: fullDisk({ actions: { usage: { tool: { run: usage } }, rotate: { tool: rotate } } }).playbook },
};

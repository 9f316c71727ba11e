// A program that an agent's watchdog runs when the worker has died. Its arguments are the agent's pid and its marker.
import { stopGroup } from '../../activities/kernel/processes/group.js';
import { stopPolicy } from './descendants.js';

const [pid, marker] = process.argv.slice(2);
if (marker && Number(pid) > 1) {
  const policy = stopPolicy(marker);
  await stopGroup(Number(pid), policy);
  // For what was started while the first signal was on its way.
  await stopGroup(Number(pid), { ...policy, signal: 'SIGKILL' });
}

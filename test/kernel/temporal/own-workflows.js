// A user's own workflows, which import Longwatch by its package name.
import { proxyActivities } from '@temporalio/workflow';
import { runAgent } from 'longwatch/workflow';

export function caller(agent, options) {
  return runAgent(agent, options);
}

export function snooper(jobId, taskQueue) {
  return proxyActivities({ taskQueue, startToCloseTimeout: '1m' }).readJobOutput({ jobId });
}

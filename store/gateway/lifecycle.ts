import { invalidRequest, LongwatchError } from '../../core/kernel/base/errors.js';
import { findCall } from '../kernel/calls/calls.js';
import type { Lifecycle } from '../kernel/jobs/lifecycle.js';
import { forgetSent, getGatewayRequest } from './calls.js';
import type { Sql } from '../kernel/base/database.js';
import type { JobRow } from '../kernel/jobs/jobs.js';

export const gatewayLifecycle: Lifecycle = {
  checkStart({ id, gateway }) {
    if (!gateway?.toolsOnly) return;
    const remedy = `Call its tools with an MCP client at /mcp/${id}, or give it a model and instructions.`;
    throw invalidRequest(`${id} only serves its tools, and has no model to read a prompt. ${remedy}`);
  },

  /** The client was told that the call did not run, and may have made it again. Only an unknown outcome is left to resolve. */
  async checkRetry(sql, job) {
    if (!job.isGatewayCall || (await findCallOf(sql, job))?.unsettled) return;
    const remedy = 'If it is still needed, make the call again from the client.';
    throw new LongwatchError('not_retryable', `${job.id} was an MCP client's call, which has its answer. ${remedy}`);
  },

  async reopened(sql, job) {
    if (job.isGatewayCall) await forgetSent(sql, job.id);
  },

  async closing(sql, job, { ending }) {
    if (job.isGatewayCall && ending.status === 'completed')
      return { output: (await findCallOf(sql, job))?.result?.text };
  },
};

async function findCallOf(sql: Sql, job: JobRow) {
  return findCall(sql, (await getGatewayRequest(sql, job.id)).callId);
}

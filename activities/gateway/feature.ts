import { GATEWAY_LOOP } from '../../core/gateway/protocol.js';
import type { Feature } from '../kernel/base/services.js';
import { issueGatewayCall } from './issue.js';

export const gatewayFeature: Feature = {
  loopOf: async (_services, _sql, job) => (job.isGatewayCall ? GATEWAY_LOOP : undefined),
};

export const GATEWAY_ACTIVITIES = { issueGatewayCall };

import type { EndStatus } from '../../../core/kernel/jobs/jobs.js';
import type { TokenUsage } from '../../../core/kernel/turns/prices.js';

/** Receives this process's metrics. No field holds a user's id or anything that a user, a model or a tool wrote. */
interface Meters {
  modelCall(call: {
    agent: string;
    model: string;
    outcome: string;
    seconds: number;
    usage?: TokenUsage;
    costUsd?: number;
  }): void;
  toolCall(call: { tool: string; outcome: string; seconds: number }): void;
  jobEnd(job: { agent: string; status: EndStatus }): void;
}

/** Unset unless the process serves metrics. */
export let meters: Meters | undefined;

export function setMeters(given: Meters): void {
  meters = given;
}

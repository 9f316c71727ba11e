import type { StepResult } from '../../core/investigations/protocol.js';
import type { Report, Stop } from '../../core/investigations/receipts.js';
import { reportOn } from '../../core/investigations/reports.js';
import type { State } from '../../core/investigations/state.js';
import type { Json } from '../../core/kernel/base/json.js';
import { listFailedTools } from '../../store/kernel/calls/calls.js';
import { saveDraft } from '../../store/kernel/jobs/drafts.js';
import { appendLog } from '../../store/kernel/jobs/log.js';
import { appendEntry } from '../../store/kernel/turns/transcript.js';
import type { Services } from '../kernel/base/services.js';
import { readProgress } from '../kernel/jobs/jobs.js';
import { playbookFailed } from './opening.js';
import type { Investigation } from './planning-context.js';
import { requireUserCode, runStep, StepFailure } from './step.js';

/** Stores the report as the job's final answer, so that the job ends and is concluded like any other. */
export function reportInvestigation(services: Services): Promise<StepResult> {
  return runStep<never>(services, async (investigation, { state }) => {
    const { sql, job } = investigation;
    if (!state.stop || (await readProgress(sql, job)).answered) return undefined;
    const output = writeReport(investigation, state, state.stop);
    if (job.eventCount > 0 && state.stop === 'no_eligible_action') {
      const failed = await listFailedTools(sql, job);
      if (failed.some((action) => output.actions[action] === 'blocked'))
        await saveDraft(sql, job, { isUndecided: true });
    }
    const text = output.summary;
    await appendEntry(sql, job, {
      v: 1,
      role: 'assistant',
      parts: [{ type: 'text', text }],
      output: output as object as Json,
    });
    await appendLog(sql, job, { type: 'message', role: 'assistant', text });
    return undefined;
  });
}

function writeReport({ sql, playbook }: Investigation, state: State, stop: Stop): Report {
  if (playbook.definition.summarize) requireUserCode(sql, 'summarize');
  try {
    return reportOn(playbook, state, stop);
  } catch (error) {
    throw new StepFailure(playbookFailed('summarize', error));
  }
}

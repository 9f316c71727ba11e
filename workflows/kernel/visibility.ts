import { defineQuery, setCurrentDetails, setHandler, upsertSearchAttributes } from '@temporalio/workflow';
import type { JobStatus } from '../../core/kernel/jobs/jobs.js';
import { INTERVENE, SEARCH_ATTRIBUTES, type ApprovalRef } from '../../core/kernel/jobs/protocol.js';
import type { JobState } from './state.js';

/** Makes the job readable in Temporal UI. None of this is encrypted, so it holds names and ids only. */
export function showInTemporal(state: JobState): void {
  setHandler(
    defineQuery('status'),
    () => {
      const { runId, attempt, turn, capabilities, approvals, recentOutcomes } = state;
      return { status: statusOf(state), target: { runId, attempt }, turn, capabilities, approvals, recentOutcomes };
    },
    { description: 'What the job is doing, what it waits for, and what became of the last signals.' },
  );

  let shown: JobStatus | undefined;
  state.onChange = () => {
    const status = statusOf(state);
    setCurrentDetails(detailsOf(state, status));
    if (!state.searchable || status === shown) return;
    const names = shown
      ? []
      : [keyword(SEARCH_ATTRIBUTES.agent, state.agent), keyword(SEARCH_ATTRIBUTES.user, state.user)];
    upsertSearchAttributes([...names, keyword(SEARCH_ATTRIBUTES.status, status)]);
    shown = status;
  };
  state.onChange();
}

function keyword(name: string, value: string) {
  return { key: { name, type: 'KEYWORD' as const }, value };
}

function statusOf({ result, facts }: JobState): JobStatus {
  return result?.status ?? (facts.paused ? 'paused' : facts.pending.length > 0 ? 'waiting' : 'running');
}

function detailsOf(state: JobState, status: JobStatus): string {
  if (state.result) return `**${status}**${state.result.code ? ` (\`${state.result.code}\`)` : ''}`;
  const signal = (command: object) =>
    `\`\`\`json\n${JSON.stringify({ runId: state.runId, attempt: state.attempt, ...command }, null, 2)}\n\`\`\``;
  const lines = state.approvals.flatMap((approval) => aboutApproval(approval, signal));
  if (state.facts.paused)
    lines.push(
      `**Paused.** To resume, send the signal \`${INTERVENE}\` with:`,
      signal({ kind: 'pause_resume', paused: false }),
    );
  if (state.cooldown)
    lines.push(
      `**Waiting to try the model again** after \`${state.cooldown.code}\`, at ${new Date(state.cooldown.notBefore).toISOString()}.`,
    );
  if (lines.length === 0) lines.push('**Running.**');
  if (state.capabilities.includes('cancel'))
    lines.push(`To cancel the job, send \`${INTERVENE}\` with:`, signal({ kind: 'cancel', reason: '' }));

  const last = state.recentOutcomes.at(-1);
  if (last) lines.push(`Last signal: \`${last.outcome}\`${last.code ? ` (\`${last.code}\`)` : ''}.`);
  return lines.join('\n\n');
}

function aboutApproval({ id, kind, tool, expiresAt }: ApprovalRef, signal: (command: object) => string): string[] {
  if (kind === 'budget') {
    return [
      `**Waiting for more budget** until ${expiresAt}. Send the signal \`${INTERVENE}\` with a new total, such as:`,
      signal({ kind: 'update_budget', maxTurns: 100 }),
    ];
  }
  if (kind === 'question') {
    return [
      `**Waiting for an answer** until ${expiresAt}. \`longwatch approvals\` shows the questions. Send the signal \`${INTERVENE}\` with:`,
      signal({ kind: 'respond_to_approval', approvalId: id, decision: 'approve', answers: { '<question id>': '' } }),
    ];
  }
  const what = {
    tool_call: `Waiting for approval to call \`${tool}\``,
    unknown_outcome: `\`${tool}\` may have run; waiting to hear whether to run it again`,
    review: 'Waiting for a review',
  }[kind];
  return [
    `**${what}** until ${expiresAt}. \`longwatch approvals\` shows the arguments. Send the signal \`${INTERVENE}\` with this, or with \`"deny"\`:`,
    signal({ kind: 'respond_to_approval', approvalId: id, decision: 'approve' }),
  ];
}

import type { Approval } from '../core/approvals.js';
import type { Job } from '../core/jobs.js';
import type { LogEntry } from '../core/log.js';
import { shorten, visible } from '../core/text.js';
import { paint, quoted, toJson } from './output.js';

export function when(iso: string): string {
  return `${iso.slice(0, 16).replace('T', ' ')} UTC`;
}

export function viewJob(job: Job): string {
  const { turns, tokens, costUsd, estimated } = job.usage;
  const usage = `${turns} ${turns === 1 ? 'turn' : 'turns'}, ${estimated ? 'about ' : ''}${tokens} tokens${costUsd > 0 ? `, $${costUsd.toFixed(4)}` : ''}`;
  return [
    `${paint('bold', visible(job.id))}  ${job.agent} for ${job.user}  ${paint('bold', job.status)}`,
    paint('dim', `run ${job.target.runId ?? 'not started'}, attempt ${job.target.attempt}; ${usage}`),
  ].join('\n');
}

/** Never shortened: a person must see all that they approve. */
export function viewApproval(approval: Approval): string {
  const fields = Object.entries(approval.editedArgs ?? approval.args ?? {}).map(([name, value]) => {
    const label = /^\w+$/.test(name) ? name : toJson(name);
    return `    ${label}: ${toJson(value)}${approval.editable.includes(name) ? paint('dim', '  (editable)') : ''}`;
  });
  const state = approval.status === 'pending' ? `expires ${when(approval.expiresAt)}` : approval.status;
  return [
    `${paint('bold', approval.id)}  ${approval.agent}: ${paint('yellow', visible(approval.reason))}`,
    ...fields,
    paint('dim', `    ${visible(approval.jobId)}, ${state}`),
  ].join('\n');
}

export function viewEntry(entry: LogEntry): string {
  const [label, text] = describe(entry);
  return `${paint('dim', entry.at.slice(11, 19))} ${paint('bold', label.padEnd(9))} ${quoted(text, ' '.repeat(19))}`;
}

function describe(entry: LogEntry): [string, string] {
  switch (entry.type) {
    case 'message':
      return [
        entry.role === 'user' ? 'user' : 'agent',
        entry.text || (entry.reasoning ? `(thinking) ${shorten(entry.reasoning, 300)}` : ''),
      ];
    case 'tool_call':
      return ['call', `${visible(entry.tool)} ${shorten(toJson(entry.args), 300)}`];
    case 'tool_result':
      return [entry.status === 'ok' ? 'result' : entry.status, `${visible(entry.tool)}: ${shorten(entry.text, 300)}`];
    case 'approval': {
      if (entry.status === 'pending')
        return ['approval', `${entry.approvalId}: ${entry.reason} Expires ${when(entry.expiresAt)}.`];
      const edit = entry.editedArgs ? ` as ${toJson(entry.editedArgs)}` : '';
      const by = entry.decidedBy ? ` by ${entry.decidedBy}` : '';
      return ['approval', `${entry.approvalId} ${entry.status}${by}${edit}${entry.note ? `: ${entry.note}` : ''}`];
    }
    case 'intervention': {
      const from = `${entry.issuedBy ? `from ${entry.issuedBy} ` : ''}via ${entry.via}`;
      return [
        'command',
        `${entry.kind ?? 'signal'} ${from}: ${entry.outcome}${entry.detail ? ` (${entry.detail})` : ''}`,
      ];
    }
    case 'progress':
      return ['note', `${entry.code}: ${entry.message}`];
    case 'end':
      return [entry.status, entry.error ? `${entry.error.code}: ${entry.error.message}` : ''];
    default:
      // From a newer server.
      return ['entry', toJson(entry)];
  }
}

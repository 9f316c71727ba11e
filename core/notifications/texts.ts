import type { Approval } from '../kernel/calls/approvals.js';
import type { NewNotification, Notice } from './notifications.js';

type Asked = Pick<Approval, 'id' | 'kind' | 'tool' | 'agent' | 'user'> & { expiresAt: Date };

/** This text is sent to outside channels, so it holds no argument, preview, question or reason. */
export function approvalText({ id, kind, tool, agent, user, expiresAt }: Asked): NewNotification {
  const decide = `npx longwatch approve ${id}\nnpx longwatch deny ${id}`;
  const [what, commands] = {
    tool_call: [`asks to run ${tool}`, decide],
    unknown_outcome: [`does not know whether ${tool} ran`, decide],
    question: ['has a question', `npx longwatch answer ${id}`],
    review: ['asks for a review', decide],
    budget: ['has spent its budget', ''],
  }[kind];
  const until = toMinute(expiresAt);
  return {
    title: `${agent} ${what}`,
    body: `A job of ${user} waits until ${until}. To read and answer:\nnpx longwatch approvals\n${commands}`.trimEnd(),
  };
}

function toMinute(time: Date): string {
  return `${time.toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

export function noApproverText(asked: Asked & { approvers: string[] }): Notice {
  const { id, kind, tool, agent, user, approvers, expiresAt } = asked;
  const what = kind === 'review' ? 'a review' : `a call of ${tool}`;
  return {
    topic: 'no_approver',
    subject: id,
    title: `Nobody can answer an approval of ${agent}`,
    body: [
      `A job of ${user} waits for ${what} (${id}) until ${toMinute(expiresAt)}, but no user has the role ${approvers.join(' or ')}.`,
      'If that is misspelt, correct `approvers` in the config and deploy. Otherwise give someone the role:',
      `npx longwatch users set <user> --role ${approvers[0]}`,
    ].join('\n'),
  };
}

export function gaveUpText({ id, type }: { id: string; type: string }, error: string): Notice {
  return {
    topic: 'channel_failing',
    subject: id,
    title: `Your ${type} channel is not getting notifications`,
    body: `Delivery to ${id} failed: ${error}. What it missed is in your inbox. To try it:\nnpx longwatch channels test ${id}`,
  };
}

export const TEST_TEXT: NewNotification = { title: 'A test from Longwatch', body: 'This channel works.' };

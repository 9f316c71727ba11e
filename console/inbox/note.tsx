// What a person can add to an answer: a note, and "always allow".
import { useId, useState, type KeyboardEvent } from 'react';
import type { Approval } from '../../core/kernel/calls/approvals.js';
import { Choice } from '../ui/controls.js';
import { Text } from '../ui/text.js';
import { useUnsaved } from '../ui/unsaved.js';
import type { AnswerProps } from './answer.js';

export type Note = ReturnType<typeof useNote>;

/** The props of a note's field, and the note to send. */
export function useNote({ approval, isSent }: AnswerProps, decision: 'approve' | 'deny') {
  const [value, onChange] = useState('');
  const note = value.trim() || undefined;
  useUnsaved(`your note on the request from ${approval.agent}`, note !== undefined && !isSent);
  return { note, field: { label: 'Note', hint: hintFor(approval, decision), value, onChange } };
}

function hintFor({ kind, approvers }: Approval, decision: 'approve' | 'deny'): string {
  const readers = approvers ? "for the job's user and all approvers to read" : 'for you to read';
  if (kind === 'budget' || kind === 'review') return `Optional. It is kept in the history, ${readers}.`;
  return decision === 'deny'
    ? `Optional. The agent reads it. It is also kept in the history, ${readers}.`
    : `Optional. It is kept in the history, ${readers}. It is not sent to the agent.`;
}

/** `true` is the exact call, which is always the first offer. */
export type Always = boolean | { offer: string };

export interface AlwaysProps {
  always: Always;
  onAlways: (always: Always) => void;
}

/** In a form, Enter on a checkbox or a radio button would approve. */
function ignoreEnter(event: KeyboardEvent): void {
  if (event.key === 'Enter') event.preventDefault();
}

/** The offers of patterns were made for the proposed command, so an edit has only the exact call. */
export function AlwaysAllow(props: AlwaysProps & { approval: Approval; isEdited?: boolean }) {
  const { always, onAlways, approval, isEdited } = props;
  const { offers, untrusted, args } = approval;
  const name = useId();
  const hasChoice = offers.length > 1 && !isEdited;
  const terms = [isEdited && ', as edited', untrusted.length > 0 && ', even after untrusted content'];
  const chosen = typeof always === 'object' ? always.offer : offers[0]?.id;
  const checkbox = (
    <Choice
      checked={isEdited ? always === true : always !== false}
      onChange={({ target }) => onAlways(target.checked)}
      onKeyDown={ignoreEnter}
    >
      <span className="muted">
        {hasChoice ? 'Always allow' : 'Always allow this exact call'}
        {terms}
        {hasChoice && '…'}
      </span>
    </Choice>
  );
  if (!hasChoice) return checkbox;
  return (
    <>
      {checkbox}
      {always && (
        <div className="offers" role="radiogroup" aria-label="What to always allow">
          {offers.map(({ id, label }, at) => (
            <Choice
              key={id}
              type="radio"
              name={name}
              checked={id === chosen}
              onChange={() => onAlways(at === 0 || { offer: id })}
              onKeyDown={ignoreEnter}
            >
              <Text className={at > 0 ? 'mono' : undefined} exact>
                {label}
              </Text>
            </Choice>
          ))}
          <p className="muted small">
            A * stands for any further words.
            {Object.keys(args ?? {}).length > 1 && ' The other arguments must stay the same.'}
          </p>
        </div>
      )}
    </>
  );
}

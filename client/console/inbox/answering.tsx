import { Check, Pencil } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import type { Approval } from '../../../core/approvals.js';
import type { Intervention } from '../../../core/interventions.js';
import { Button, Choice, Field, Form } from '../ui/controls.js';
import { RaiseBudget } from './budget.js';
import { EditForm } from './edit.js';
import { QuestionForm } from './questions.js';

type Response = Extract<Intervention, { kind: 'respond_to_approval' }>;

export type Answer =
  | Pick<Response, 'decision' | 'args' | 'answers' | 'always' | 'note'>
  | Extract<Intervention, { kind: 'update_budget' }>;

export interface AnswerProps {
  approval: Approval;
  isBusy: boolean;
  onAnswer: (answer: Answer) => void;
}

const YES: Record<string, string | undefined> = { unknown_outcome: 'Run it again', review: 'Let it go on' };
const NO: Record<string, string | undefined> = {
  unknown_outcome: 'Do not run it again',
  question: 'Decline',
  review: 'Halt it',
};

export function Answering(props: AnswerProps) {
  const { approval, isBusy, onAnswer } = props;
  const { kind, editable, offersAlways } = approval;
  const [mode, setMode] = useState<'d' | 'e'>();
  const [always, setAlways] = useState(false);
  const no = NO[kind] ?? 'Deny';

  // Going back returns the focus to the button that opened the form.
  const buttons = useRef<HTMLDivElement>(null);
  const left = useRef(mode);
  useEffect(() => {
    if (!mode && left.current) buttons.current?.querySelector<HTMLElement>(`[data-key="${left.current}"]`)?.focus();
    left.current = mode;
  }, [mode]);

  const back = () => setMode(undefined);
  const deny = (
    <Button look="danger" data-key="d" disabled={isBusy} onClick={() => setMode('d')}>
      {no}
    </Button>
  );
  return (
    <div className="answering" onKeyDown={({ key }) => key === 'Escape' && back()}>
      {mode === 'e' && <EditForm {...props} onBack={back} />}
      {mode === 'd' && <DenyForm {...props} label={no} onBack={back} />}
      <div ref={buttons} hidden={mode !== undefined}>
        {kind === 'question' ? (
          <QuestionForm {...props}>{deny}</QuestionForm>
        ) : kind === 'budget' ? (
          <RaiseBudget {...props}>{deny}</RaiseBudget>
        ) : (
          <div className="row apart">
            <div className="row answers">
              <Button
                look="primary"
                data-key="a"
                disabled={isBusy}
                onClick={() => onAnswer({ decision: 'approve', ...(always && { always }) })}
              >
                <Check />
                {YES[kind] ?? 'Approve'}
              </Button>
              {editable.length > 0 && (
                <Button data-key="e" disabled={isBusy} onClick={() => setMode('e')}>
                  <Pencil />
                  Edit
                </Button>
              )}
              {deny}
            </div>
            {offersAlways && (
              <Choice checked={always} onChange={({ target }) => setAlways(target.checked)}>
                <span className="muted">Always allow this exact call</span>
              </Choice>
            )}
          </div>
        )}
      </div>
    </div>
  );
}

function DenyForm({ isBusy, onAnswer, label, onBack }: AnswerProps & { label: string; onBack: () => void }) {
  const [note, setNote] = useState('');
  return (
    <Form onSubmit={() => onAnswer({ decision: 'deny', note: note.trim() || undefined })}>
      <Field label="Note" hint="Optional. The agent reads it.">
        {(props) => <input {...props} autoFocus value={note} onChange={({ target }) => setNote(target.value)} />}
      </Field>
      <div className="row answers">
        <Button type="submit" look="danger" disabled={isBusy}>
          {label}
        </Button>
        <Button look="quiet" onClick={onBack}>
          Back
        </Button>
      </div>
    </Form>
  );
}

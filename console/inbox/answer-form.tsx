import { Check, Pencil } from 'lucide-react';
import { useEffect, useLayoutEffect, useRef, useState, type MouseEvent } from 'react';
import { Button, Choice, Form, TextField } from '../ui/controls.js';
import { Loading } from '../ui/states.js';
import { RaiseBudget } from './budget.js';
import { EditForm, useAgentOf } from './edit.js';
import { hasDraft } from './keys.js';
import { QuestionForm } from './questions.js';
import { typing } from './typing.js';
import type { AnswerProps } from './answer.js';

const YES: Record<string, string | undefined> = { unknown_outcome: 'Run it again', review: 'Let it go on' };
const NO: Record<string, string | undefined> = {
  unknown_outcome: 'Do not run it again',
  question: 'Decline',
  review: 'Halt it',
};

export function AnswerForm(props: AnswerProps) {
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

  // The approval can be answered elsewhere, or expire, while the person is typing here.
  const root = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const element = root.current;
    return () => {
      if (element && (hasDraft(element) || element.contains(document.activeElement))) typing.turnShortcutsOff();
    };
  }, []);

  // Only a click puts the focus in a field. E or Enter may be the start of a text, which must not become an argument.
  const agent = useAgentOf(approval);
  const [focusesField, setFocusesField] = useState(false);
  const editForm = useRef<HTMLDivElement>(null);
  function edit({ detail }: MouseEvent) {
    setFocusesField(detail > 0 && agent.isFetched);
    setMode('e');
  }
  useLayoutEffect(() => {
    if (mode === 'e' && !focusesField) editForm.current?.focus();
  }, [mode, focusesField]);

  const back = () => setMode(undefined);
  const deny = (
    <Button look="danger" data-key="d" disabled={isBusy} onClick={() => setMode('d')}>
      {no}
    </Button>
  );
  return (
    <div
      ref={root}
      className="divided answering"
      onKeyDown={({ key, nativeEvent }) => key === 'Escape' && !nativeEvent.isComposing && back()}
    >
      {mode === 'e' && (
        <div ref={editForm} data-form="e" role="group" aria-label="Edit" tabIndex={-1}>
          {agent.isFetched ? (
            <EditForm {...props} agent={agent.data} autoFocus={focusesField} onBack={back} />
          ) : (
            <Loading />
          )}
        </div>
      )}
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
                icon={Check}
                look="primary"
                data-key="a"
                disabled={isBusy}
                onClick={() => onAnswer({ decision: 'approve', ...(always && { always }) })}
              >
                {YES[kind] ?? 'Approve'}
              </Button>
              {editable.length > 0 && (
                <Button icon={Pencil} data-key="e" disabled={isBusy} onClick={edit}>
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
    <Form data-form="d" onSubmit={() => onAnswer({ decision: 'deny', note: note.trim() || undefined })}>
      <TextField label="Note" hint="Optional. The agent reads it." autoFocus value={note} onChange={setNote} />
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

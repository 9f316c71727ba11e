import { useState, type ChangeEvent } from 'react';
import type { AgentStatus } from '../../../core/settings.js';
import { useApi } from '../api/hooks.js';
import { path } from '../api/requests.js';
import { Button, Field, Form } from '../ui/controls.js';
import { Loading, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import type { AnswerProps } from './answering.js';
import { editsOf, fieldOf, type FieldSpec } from './fields.js';

export function EditForm({ approval, isBusy, onAnswer, onBack }: AnswerProps & { onBack: () => void }) {
  const agent = useApi<AgentStatus>(path`/agents/${approval.agent}`, { every: false });
  const [typed, setTyped] = useState(new Map<string, string>());
  const [problem, setProblem] = useState<string>();
  if (agent.isPending) return <Loading />;

  const schema = agent.data?.tools.find(({ name }) => name === approval.tool)?.inputSchema;
  const proposed = new Map(Object.entries(approval.args ?? {}));
  const fields = approval.editable.map((name) => fieldOf(schema, name, proposed.get(name)));
  function submit() {
    const edits = editsOf(fields, typed);
    setProblem('problem' in edits ? edits.problem : undefined);
    if ('args' in edits) onAnswer({ decision: 'approve', args: edits.args });
  }
  return (
    <Form onSubmit={submit}>
      {fields.map((field, at) => (
        <Field
          key={field.name}
          label={<Text exact>{field.name}</Text>}
          hint={field.description && <Text>{field.description}</Text>}
        >
          {(props) => (
            <Input
              {...props}
              field={field}
              autoFocus={at === 0}
              value={typed.get(field.name) ?? field.initial}
              onChange={({ target }) => setTyped(new Map(typed).set(field.name, target.value))}
            />
          )}
        </Field>
      ))}
      {problem && (
        <Notice tone="bad" role="alert">
          <Text>{problem}</Text>
        </Notice>
      )}
      <div className="row answers">
        <Button type="submit" look="primary" disabled={isBusy}>
          Approve as edited
        </Button>
        <Button look="quiet" onClick={onBack}>
          Back
        </Button>
      </div>
    </Form>
  );
}

interface InputProps {
  field: FieldSpec;
  value: string;
  autoFocus: boolean;
  onChange: (event: ChangeEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) => void;
}

function Input({ field: { kind, initial, choices = [], isWhole, min, max }, ...props }: InputProps) {
  switch (kind) {
    case 'number':
      return (
        <input
          {...props}
          type="number"
          step={isWhole ? 1 : 'any'}
          min={min}
          max={max}
          required={initial !== ''}
          onFocus={({ target }) => target.select()}
        />
      );
    case 'choice':
      return (
        <select {...props}>
          {initial === '' && <option value="">Not set</option>}
          {choices.map((choice) => (
            <option key={JSON.stringify(choice)} value={JSON.stringify(choice)}>
              {choices.every((each) => each && typeof each === 'string') ? String(choice) : JSON.stringify(choice)}
            </option>
          ))}
        </select>
      );
    case 'text':
      return <input {...props} />;
    default:
      return (
        <textarea {...props} rows={5} className={kind === 'json' ? 'mono' : undefined} spellCheck={kind !== 'json'} />
      );
  }
}

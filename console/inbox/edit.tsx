import { useState } from 'react';
import type { Approval } from '../../core/kernel/calls/approvals.js';
import type { AgentStatus } from '../../core/passes/settings.js';
import { useApi } from '../api/hooks.js';
import { Button, Field, Form, Select } from '../ui/controls.js';
import { Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import type { AnswerProps } from './answer.js';
import { editsOf, fieldOf, type FieldSpec } from './fields.js';
import { NumberInput } from './number-input.js';

/** Fetches the agent for its tools' schemas as the card appears, so that the edit form opens without delay. */
export function useAgentOf({ agent, editable }: Approval) {
  return useApi('/agents/:id', { params: { id: agent }, every: false, enabled: editable.length > 0 });
}

interface EditFormProps extends AnswerProps {
  agent: AgentStatus | undefined;
  autoFocus: boolean;
  onBack: () => void;
}

export function EditForm({ approval, agent, autoFocus, isBusy, onAnswer, onBack }: EditFormProps) {
  const [typed, setTyped] = useState(new Map<string, string>());
  const [problem, setProblem] = useState<string>();
  // The fields stay as they were when the form opened, even if a deploy changes the schema.
  const [fields] = useState(() => {
    const schema = agent?.tools.find(({ name }) => name === approval.tool)?.inputSchema;
    const proposed = new Map(Object.entries(approval.args ?? {}));
    return approval.editable.map((name) => fieldOf(schema, name, proposed.get(name)));
  });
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
              autoFocus={autoFocus && at === 0}
              value={typed.get(field.name) ?? field.initial}
              onChange={(value) => setTyped(new Map(typed).set(field.name, value))}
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
        <span className="keys at-end muted small">
          <span>
            <kbd>Tab</kbd> next field
          </span>
          <span>
            <kbd>Ctrl</kbd> <kbd>Enter</kbd> approve
          </span>
        </span>
      </div>
    </Form>
  );
}

interface InputProps {
  field: FieldSpec;
  value: string;
  autoFocus: boolean;
  onChange: (value: string) => void;
}

function Input({ field: { kind, initial, choices = [], isWhole, min, max }, ...rest }: InputProps) {
  const onChange = ({ target }: { target: { value: string } }) => rest.onChange(target.value);
  const isJson = kind === 'json';
  switch (kind) {
    case 'number':
      return (
        <NumberInput
          {...rest}
          initial={initial}
          step={isWhole ? 1 : 'any'}
          min={min}
          max={max}
          required={initial !== ''}
          onFocus={({ target }) => target.select()}
        />
      );
    case 'choice': {
      const areWords = choices.every((each) => each && typeof each === 'string');
      const options = choices.map(
        (each) => [JSON.stringify(each), areWords ? String(each) : JSON.stringify(each)] as const,
      );
      return <Select {...rest} blank={initial === '' && 'Not set'} options={options} />;
    }
    case 'text':
      return <input {...rest} onChange={onChange} />;
    default:
      return (
        <textarea {...rest} onChange={onChange} rows={5} className={isJson ? 'mono' : undefined} spellCheck={!isJson} />
      );
  }
}

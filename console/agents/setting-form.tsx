import { useEffect, useId, useRef, useState } from 'react';
import { capitalize, shorten } from '../../core/kernel/base/text.js';
import type { SettingField, Whose } from '../../core/settings/contracts.js';
import { ApiError } from '../api/client.js';
import { Button, Form, Select } from '../ui/controls.js';
import { Failure, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { useUnsaved } from '../ui/unsaved.js';
import { useChange, type AgentProps } from './queries.js';
import { choicesOf, inWords, kindOf, textOf, titleOf, valueOf, type InputKind } from './setting-inputs.js';

/** What was typed, or null for a reset. The kind is kept, so that someone else's change cannot swap the input. */
interface Edit {
  kind: InputKind;
  text: string | null;
}

/** The value that applies if none is set at this level. */
const inheritedOf = (field: SettingField, whose: Whose) => (whose === 'mine' ? field.everyone : null) ?? field.default;

interface FormProps extends AgentProps {
  whose: Whose;
  title: string;
  fields: SettingField[];
}

/** It sends only the fields that were edited, so it cannot undo what someone else changes meanwhile. */
export function SettingForm({ agent, whose, title, fields }: FormProps) {
  const [edits, setEdits] = useState(new Map<string, Edit>());
  const { mutate, reset, isPending, isSuccess, error } = useChange(agent, whose);
  const edited = fields.flatMap((field) => {
    const edit = edits.get(field.name);
    return edit ? [{ field, edit }] : [];
  });
  useUnsaved(`your changes to the settings of ${agent.id}`, edited.length > 0);

  const details = error instanceof ApiError ? error.details : undefined;
  const problemOf = ({ name }: SettingField) => details?.[`settings.${name}`]?.toString();
  const group = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (error) group.current?.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus();
  }, [error]);

  function save() {
    if (edited.length === 0 || isPending) return;
    const values = edited.map(({ field, edit: { kind, text } }): [string, unknown] => {
      const isReset = text === null || (text === '' && inheritedOf(field, whose) === null);
      return [field.name, isReset ? null : valueOf(field, kind, text)];
    });
    // What was typed while the request was under way stays.
    const onSuccess = () => setEdits((now) => new Map([...now].filter(([name, edit]) => edits.get(name) !== edit)));
    mutate({ settings: Object.fromEntries(values) }, { onSuccess });
  }

  return (
    <Form className="stack divided" aria-label={`Settings ${title.toLowerCase()}`} onSubmit={save}>
      <h3 className="muted small">{title}</h3>
      <div className="columns agents-fields" ref={group}>
        {fields.map((field) => (
          <SettingInput
            key={field.name}
            {...{ field, whose }}
            edit={edits.get(field.name)}
            problem={problemOf(field)}
            onEdit={(edit) => setEdits((now) => new Map(now).set(field.name, edit))}
          />
        ))}
      </div>
      {fields.some(problemOf) ? (
        <Notice tone="bad" role="alert">
          Nothing was saved. Correct the marked fields.
        </Notice>
      ) : (
        <Failure error={error} />
      )}
      <div className="row">
        <Button type="submit" look="primary" disabled={edited.length === 0 || isPending}>
          Save
        </Button>
        <Button
          look="quiet"
          disabled={edited.length === 0 || isPending}
          onClick={() => {
            setEdits(new Map());
            reset();
          }}
        >
          Discard changes
        </Button>
        <span className="muted" role="status">
          {isSuccess && edited.length === 0 && 'Saved.'}
        </span>
      </div>
    </Form>
  );
}

interface InputProps {
  field: SettingField;
  whose: Whose;
  edit: Edit | undefined;
  problem: string | undefined;
  onEdit: (edit: Edit) => void;
}

const FORMATS: Partial<Record<InputKind, string>> = { list: 'One on each line.', json: 'As JSON.' };

function SettingInput({ field, whose, edit, problem, onEdit }: InputProps) {
  const id = useId();
  const [title, inherited] = [titleOf(field), inheritedOf(field, whose)];
  const kind = edit?.kind ?? kindOf(field);
  const value = edit ? (edit.text ?? textOf(kind, inherited)) : textOf(kind, field[whose] ?? inherited);
  const isOwn = edit ? edit.text !== null : field[whose] !== null;
  const source = whose === 'mine' ? "everyone's" : 'the default';
  const { description } = field.schema;
  const about = [typeof description === 'string' && description.replace(/(?<![.!?])$/, '.'), FORMATS[kind]];

  const change = (text: string) => onEdit({ kind, text });
  const props = {
    id,
    value,
    'aria-invalid': problem !== undefined,
    'aria-describedby': `${id}-problem ${id}-hint ${id}-source`,
  };
  return (
    <div className="field">
      <label htmlFor={id}>
        <Text>{title}</Text>
      </label>
      {kind === 'choice' ? (
        <Select {...props} options={choicesOf(field)} blank={inherited === null && 'Not set'} onChange={change} />
      ) : kind === 'number' || kind === 'text' ? (
        // Not a number field, which would drop the letters of "10k" in silence.
        <input {...props} autoComplete="off" autoCapitalize="off" onChange={({ target }) => change(target.value)} />
      ) : (
        <textarea {...props} rows={3} spellCheck={kind === 'lines'} onChange={({ target }) => change(target.value)} />
      )}
      <p id={`${id}-problem`} className="small agents-problem hide-empty">
        {problem && <Text>{`${title}: ${problem}.`}</Text>}
      </p>
      <p id={`${id}-hint`} className="muted small hide-empty">
        {about.some(Boolean) && <Text>{about.filter(Boolean).join(' ')}</Text>}
      </p>
      <div className="row small agents-source">
        <span id={`${id}-source`} className="muted">
          <Text>
            {isOwn ? `${capitalize(source)}: ${shorten(inWords(field, inherited), 100)}` : `Same as ${source}`}
          </Text>
        </span>
        {isOwn && (
          <button
            type="button"
            aria-label={`Use ${source} for ${title}`}
            onClick={() => {
              onEdit({ kind, text: null });
              document.getElementById(id)?.focus();
            }}
          >
            Use {source}
          </button>
        )}
      </div>
    </div>
  );
}

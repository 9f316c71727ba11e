import type { ComponentProps, ReactNode } from 'react';
import { Button, Dialog, Field, Form } from '../ui/controls.js';
import { Failure } from '../ui/states.js';

interface FormDialogProps {
  title: string;
  verb: string;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog({ title, verb, action, onClose, children }: FormDialogProps) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => action.mutate()}>
        {children}
        <Failure error={action.error} />
        <div className="row">
          <Button type="submit" look="primary" disabled={action.isPending}>
            {verb}
          </Button>
          <Button onClick={onClose}>Cancel</Button>
        </div>
      </Form>
    </Dialog>
  );
}

interface InputProps extends Omit<ComponentProps<'input'>, 'onChange'> {
  label: string;
  hint?: ReactNode;
  onChange: (value: string) => void;
}

export function Input({ label, hint, onChange, ...rest }: InputProps) {
  return (
    <Field label={label} hint={hint}>
      {(props) => (
        <input
          {...props}
          autoComplete="off"
          autoCapitalize="off"
          {...rest}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Field>
  );
}

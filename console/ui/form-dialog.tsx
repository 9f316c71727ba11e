import type { ComponentProps, ReactNode } from 'react';
import { Confirm } from './confirm.js';
import { Field } from './controls.js';

interface FormDialogProps {
  title: string;
  verb: string;
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  onClose: () => void;
  children: ReactNode;
}

export function FormDialog({ title, verb, action, onClose, children }: FormDialogProps) {
  return (
    <Confirm
      title={title}
      label={verb}
      isBusy={action.isPending}
      error={action.error}
      onSubmit={() => action.mutate()}
      onClose={onClose}
    >
      {children}
    </Confirm>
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

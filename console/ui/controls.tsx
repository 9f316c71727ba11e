import type { LucideIcon } from 'lucide-react';
import { useId, type ComponentProps, type ReactNode } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  look?: 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
}

/**
 * A disabled button stays focusable, so that keyboard users keep their place during a request.
 * A primary or danger button ignores the second click of a double click, which may have been aimed at another element.
 */
export function Button({ look, icon: Icon, disabled, onClick, children, ...props }: ButtonProps) {
  const decides = look === 'primary' || look === 'danger';
  return (
    <button
      type="button"
      className={`button ${look ?? ''}`}
      aria-disabled={disabled}
      onClick={(event) => (disabled || (decides && event.detail > 1) ? event.preventDefault() : onClick?.(event))}
      {...props}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function Form({ onSubmit, ...props }: Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit: () => void }) {
  return (
    <form
      className="stack"
      {...props}
      // The Enter that opened a form must not, by being held, submit it too.
      onKeyDown={(event) => {
        if (event.key === 'Enter' && event.repeat && !(event.target instanceof HTMLTextAreaElement))
          event.preventDefault();
      }}
      // Chromium steps a focused number when the page is scrolled with the pointer over it.
      onWheel={({ target }) => target instanceof HTMLInputElement && target.type === 'number' && target.blur()}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}

type Labelled = { label: ReactNode; hint?: ReactNode };

interface FieldProps extends Labelled {
  /** Renders the input. Spread the given props onto it. */
  children: (props: { id: string; 'aria-describedby': string | undefined }) => ReactNode;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

/** An element's props, with an `onChange` that gets the new value. */
type ValueProps<Tag extends 'input' | 'textarea' | 'select', Value = string> = Omit<ComponentProps<Tag>, 'onChange'> & {
  onChange: (value: Value) => void;
};

export function TextField({ label, hint, onChange, ...rest }: Labelled & ValueProps<'input'>) {
  return (
    <Field label={label} hint={hint}>
      {(props) => <input {...props} {...rest} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

/** For a name, an address or a secret, which the browser must not fill in or capitalise. */
export function ExactField(props: Labelled & ValueProps<'input'>) {
  return <TextField autoComplete="off" autoCapitalize="off" {...props} />;
}

export function TextAreaField({ label, hint, onChange, ...rest }: Labelled & ValueProps<'textarea'>) {
  return (
    <Field label={label} hint={hint}>
      {(props) => <textarea {...props} {...rest} onChange={({ target }) => onChange(target.value)} />}
    </Field>
  );
}

interface SelectProps<Value extends string> extends ValueProps<'select', Value> {
  /** Each is a value and its label, or a value that is its own label. */
  options: readonly (Value | readonly [value: Value, label: string])[];
  /** The label of a first option, whose value is empty. */
  blank?: string | false;
}

export function Select<Value extends string>({ options, blank, onChange, ...props }: SelectProps<Value>) {
  return (
    <select {...props} onChange={({ target }) => onChange(target.value as Value)}>
      {blank && <option value="">{blank}</option>}
      {options.map((option) => {
        const [value, label] = typeof option === 'string' ? [option, option] : option;
        return (
          <option key={value} value={value}>
            {label}
          </option>
        );
      })}
    </select>
  );
}

export function SelectField<Value extends string>({ label, hint, ...rest }: Labelled & SelectProps<Value>) {
  return (
    <Field label={label} hint={hint}>
      {(props) => <Select {...props} {...rest} />}
    </Field>
  );
}

/** A checkbox, or with `type="radio"` one of several. */
export function Choice({ children, ...props }: ComponentProps<'input'>) {
  return (
    <label className="choice">
      <input type="checkbox" {...props} />
      <span>{children}</span>
    </label>
  );
}

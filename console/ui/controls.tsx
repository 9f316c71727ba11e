import { useEffect, useId, useRef, type ComponentProps, type ReactNode } from 'react';

interface ButtonProps extends ComponentProps<'button'> {
  look?: 'primary' | 'danger' | 'quiet';
}

/**
 * A disabled button stays focusable, so that keyboard users keep their place during a request.
 * A primary or danger button ignores the second click of a double click, which may have been aimed at another element.
 */
export function Button({ look, disabled, onClick, ...props }: ButtonProps) {
  const decides = look === 'primary' || look === 'danger';
  return (
    <button
      type="button"
      className={`button ${look ?? ''}`}
      aria-disabled={disabled}
      onClick={(event) => (disabled || (decides && event.detail > 1) ? event.preventDefault() : onClick?.(event))}
      {...props}
    />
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

interface FieldProps {
  label: ReactNode;
  hint?: ReactNode;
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

/** A checkbox, or with `type="radio"` one of several. */
export function Choice({ children, ...props }: ComponentProps<'input'>) {
  return (
    <label className="choice">
      <input type="checkbox" {...props} />
      <span>{children}</span>
    </label>
  );
}

/** Open for as long as it is rendered. Escape closes it. */
export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: ReactNode }) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useEffect(() => {
    const opener = document.activeElement;
    if (!ref.current?.open) ref.current?.showModal();
    return () => {
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog ref={ref} aria-labelledby={id} onClose={onClose}>
      <div className="stack">
        <h2 id={id}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

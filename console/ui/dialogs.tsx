import { useEffect, useId, useRef, useState, type ReactNode, type SyntheticEvent } from 'react';
import { useAction } from '../api/hooks.js';
import { Button, Form } from './controls.js';
import { Failure, Notice } from './states.js';
import { useUnsaved } from './unsaved.js';

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** Shorter text, such as a name or a number, is discarded with no warning. */
const MIN_CHARS_TO_WARN = 15;

/** Open for as long as it is rendered. Escape or Cancel closes it, but warns once if that would discard typed text. */
function Dialog({ title, onClose, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  const [typed, setTyped] = useState(new Map<Element, string>());
  useUnsaved(`what you typed under “${title}”`, [...typed.values()].some(Boolean));
  const [isWarning, setIsWarning] = useState(false);
  function onInput({ target }: SyntheticEvent) {
    const isText =
      target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && target.type === 'text');
    if (isText) setTyped(new Map(typed).set(target, target.value.trim()));
    setIsWarning(false);
  }
  function onCancel(event: SyntheticEvent) {
    if (isWarning || ![...typed].some(([field, text]) => field.isConnected && text.length >= MIN_CHARS_TO_WARN)) return;
    event.preventDefault();
    setIsWarning(true);
  }
  useEffect(() => {
    const opener = document.activeElement;
    if (!ref.current?.open) ref.current?.showModal();
    return () => {
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog ref={ref} aria-labelledby={id} onInput={onInput} onCancel={onCancel} onClose={onClose}>
      <div className="stack">
        <h2 id={id}>{title}</h2>
        {children}
        {isWarning && (
          <Notice tone="warn" role="alert">
            Closing this discards what you typed. To do so, close it again.
          </Notice>
        )}
      </div>
    </dialog>
  );
}

/** A dialog that only shows something. With `showsSecret`, its button says "Done", as a secret is shown only once. */
export function InfoDialog({ title, showsSecret, onClose, children }: DialogProps & { showsSecret?: boolean }) {
  return (
    <Dialog title={title} onClose={onClose}>
      {children}
      <div>
        <Button look={showsSecret ? 'primary' : undefined} onClick={onClose}>
          {showsSecret ? 'Done' : 'Close'}
        </Button>
      </div>
    </Dialog>
  );
}

interface ConfirmProps extends DialogProps {
  /** The submit button's label. Without it, the dialog can only be closed. */
  label: string | undefined;
  /** Replaces the label "Cancel" where it would be ambiguous, as when cancelling a job. */
  back?: string;
  look?: 'primary' | 'danger';
  isBusy?: boolean;
  error?: Error | null;
  onSubmit: () => void;
  /** An extra button, on the opposite side from the others. */
  other?: ReactNode;
}

/** A dialog that makes one change, and stays open to say why if that is refused. */
export function Confirm(props: ConfirmProps) {
  const { title, label, back = 'Cancel', look = 'primary', isBusy, error, onSubmit, onClose, other, children } = props;
  /** Does what Escape does. */
  function cancel({ currentTarget }: SyntheticEvent<HTMLElement>) {
    if (currentTarget.closest('dialog')?.dispatchEvent(new Event('cancel', { cancelable: true }))) onClose();
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => label && !isBusy && onSubmit()}>
        {children}
        <Failure error={error} />
        <div className="row apart">
          <div className="row">{other}</div>
          <div className="row">
            <Button onClick={cancel}>{label ? back : 'Close'}</Button>
            {label && (
              <Button type="submit" look={look} disabled={isBusy}>
                {label}
              </Button>
            )}
          </div>
        </div>
      </Form>
    </Dialog>
  );
}

export interface ActionDialogProps extends Omit<ConfirmProps, 'isBusy' | 'error' | 'onSubmit'> {
  action: { mutate: (input: undefined) => void; isPending: boolean; error: Error | null };
}

/** A `Confirm` that runs one mutation from `useAction`. */
export function ActionDialog({ action, ...props }: ActionDialogProps) {
  return (
    <Confirm {...props} isBusy={action.isPending} error={action.error} onSubmit={() => action.mutate(undefined)} />
  );
}

interface ConfirmButtonProps {
  /** The words on both buttons, such as Revoke. */
  verb: string;
  /** Tells one row's button from the next for a screen reader. */
  of?: string;
  question: string;
  look?: 'quiet' | 'danger';
  /** For an action that is not destructive. */
  isMild?: boolean;
  act: () => Promise<unknown>;
  /** Describes what the action will do. */
  children: ReactNode;
}

/** A button that asks before it acts. */
export function ConfirmButton({ verb, of, question, look, isMild, act, children }: ConfirmButtonProps) {
  // Keep the action from when the dialog opened, because a refetch may change the props.
  const [asked, setAsked] = useState<{ act: ConfirmButtonProps['act'] }>();
  const action = useAction(
    async () => asked?.act(),
    () => setAsked(undefined),
  );
  const submitLook = isMild ? 'primary' : 'danger';
  const close = () => {
    setAsked(undefined);
    action.reset();
  };
  return (
    <>
      <Button look={look} aria-label={of && `${verb} ${of}`} onClick={() => setAsked({ act })}>
        {verb}
      </Button>
      {asked && (
        <ActionDialog title={question} label={verb} look={submitLook} action={action} onClose={close}>
          <p>{children}</p>
        </ActionDialog>
      )}
    </>
  );
}

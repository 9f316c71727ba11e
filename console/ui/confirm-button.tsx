import { useState, type ReactNode } from 'react';
import { useAction } from '../api/hooks.js';
import { Confirm } from './confirm.js';
import { Button } from './controls.js';

interface ConfirmProps {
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
export function ConfirmButton({ verb, of, question, look, isMild, act, children }: ConfirmProps) {
  // Keep the action from when the dialog opened, because a refetch may change the props.
  const [asked, setAsked] = useState<{ act: ConfirmProps['act'] }>();
  const action = useAction(
    async () => asked?.act(),
    () => setAsked(undefined),
  );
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
        <Confirm
          title={question}
          label={verb}
          look={isMild ? 'primary' : 'danger'}
          isBusy={action.isPending}
          error={action.error}
          onSubmit={() => action.mutate()}
          onClose={close}
        >
          <p>{children}</p>
        </Confirm>
      )}
    </>
  );
}

import type { ReactNode } from 'react';
import { Button, Dialog, Form } from './controls.js';
import { Failure } from './states.js';

interface ConfirmProps {
  title: string;
  /** The submit button's label. Without it, the dialog can only be closed. */
  label: string | undefined;
  /** Replaces the label "Cancel" where it would be ambiguous, as when cancelling a job. */
  back?: string;
  look?: 'primary' | 'danger';
  isBusy: boolean;
  error: Error | null;
  onSubmit: () => void;
  onClose: () => void;
  /** An extra button, on the opposite side from the others. */
  other?: ReactNode;
  children: ReactNode;
}

/** A dialog that makes one change, and stays open to say why if that is refused. */
export function Confirm(props: ConfirmProps) {
  const { title, label, back = 'Cancel', look = 'primary', isBusy, error, onSubmit, onClose, other, children } = props;
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => label && !isBusy && onSubmit()}>
        {children}
        <Failure error={error} />
        <div className="row apart">
          <div className="row">{other}</div>
          <div className="row">
            <Button onClick={onClose}>{label ? back : 'Close'}</Button>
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

import type { ReactNode } from 'react';
import { Button, Dialog, Form } from './controls.js';
import { Failure } from './states.js';

interface ConfirmProps {
  title: string;
  /** The button's. Without it there is nothing left to do but close. */
  label: string | undefined;
  /** In place of Cancel, where that would be taken for the change itself. */
  back?: string;
  look?: 'primary' | 'danger';
  isBusy: boolean;
  error: Error | null;
  onSubmit: () => void;
  onClose: () => void;
  /** A third way out, at the far end of the buttons. */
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

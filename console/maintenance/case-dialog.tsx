// What the dialogs for decisions have in common.
import { useState } from 'react';
import type { Case, CaseDecision, Decided } from '../../core/maintenance/cases/contracts.js';
import { CASE_LIMITS } from '../../core/maintenance/cases/cases.js';
import { shorten } from '../../core/kernel/base/text.js';
import { Confirm, type ActionDialogProps } from '../ui/dialogs.js';
import { useRequestId } from '../api/request-id.js';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { TextField } from '../ui/controls.js';
import { Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { plainRefusal } from '../orientation/conflict.js';
import { CaseStatus } from './case-status.js';
import { causeOf } from './case-words.js';

export type DialogProps = { of: Case; onClose: () => void };

/** Sends a decision with the reason that is typed into `reasonField`. */
export function useDeciding() {
  const [reason, setReason] = useState('');
  const idFor = useRequestId();
  function decide(decision: CaseDecision): Promise<Decided> {
    const body = { ...decision, reason: reason.trim() || undefined };
    return api.post('/frontier/decisions', { body: { ...body, id: idFor(body) } });
  }
  const reasonField = (
    <TextField label="Reason (optional)" maxLength={CASE_LIMITS.textChars} value={reason} onChange={setReason} />
  );
  return { decide, reasonField };
}

type CaseDialogProps = ActionDialogProps & { of: Case; effect: string; isWaiting?: boolean };

/** Follows the case while it is open, because an attempt or the agent may change it before the person has decided. */
export function CaseDialog({ of, effect, isWaiting, action, children, ...props }: CaseDialogProps) {
  const read = useApi('/cases/:id', { params: { id: of.id }, every: LIVE_MS });
  const now = read.isFetchedAfterMount ? read.data : undefined;
  const { mutate, isPending, error } = action;
  const isRefused = error instanceof ApiError && error.code === 'decision_refused';
  const hasChanged = now !== undefined && now.status !== of.status && !isPending;
  return (
    <Confirm
      {...props}
      isBusy={isPending || isWaiting}
      error={
        isRefused
          ? new Error('Nothing was changed, because the case was closed or under repair by then.')
          : plainRefusal(error)
      }
      onSubmit={() => mutate(undefined)}
    >
      <div className="stack tight">
        <Text as="p">{shorten(causeOf(of), 200)}</Text>
        <p className="muted">{effect}</p>
      </div>
      {hasChanged && (
        <Notice tone="warn" role="status" title="The case has changed since you opened this.">
          It is now: <CaseStatus of={now} />
        </Notice>
      )}
      {children}
    </Confirm>
  );
}

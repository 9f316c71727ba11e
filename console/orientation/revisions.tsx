// Changing a scope's orientation: a revision is staged, then adopted against the head that the person saw.
import { useState } from 'react';
import type { NewOrientation, Orientation } from '../../core/orientation/orientation.js';
import { useApi } from '../api/hooks.js';
import { api, ApiError } from '../api/client.js';
import { TextAreaField } from '../ui/controls.js';
import { Confirm, type ActionDialogProps } from '../ui/dialogs.js';
import { Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';

export type Scope = { kind: 'agent' | 'user'; agent: string };

const MAX_CHARS = 8000;

export function useHead(scope: Scope) {
  const head = useApi('/orientations', { query: { ...scope, limit: 1 } });
  const id = head.data?.live;
  const live = useApi('/orientations/:id', { params: { id: id ?? '' }, enabled: Boolean(id), every: false });
  return { head, live };
}

function isConflict(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 'orientation_conflict';
}

type Adopt<T> = (adoption: { revision: string; expectedParent: string | null }) => Promise<T>;

export function useRevisions(scope: Scope) {
  const { head, live } = useHead(scope);
  const [seen, setSeen] = useState<string | null>();
  if (seen === undefined && head.data) setSeen(head.data.head);

  async function adoptStaged<T>(revision: string, adopt: Adopt<T>): Promise<T> {
    try {
      return await adopt({ revision, expectedParent: seen ?? null });
    } catch (error) {
      // The user now sees the competing revision, so a second try may replace it.
      if (isConflict(error) && typeof error.details?.head === 'string') setSeen(error.details.head);
      throw error;
    }
  }

  async function revise<T>(revision: Omit<NewOrientation, 'scope'>, adopt: Adopt<T>): Promise<T> {
    const { id } = await api.post('/orientations', { body: { ...revision, scope, parent: seen } });
    return adoptStaged(id, adopt).catch(async (error: unknown) => {
      // Discard the staged revision. The server refuses to if it was adopted after all.
      await api.delete('/orientations/:id', { params: { id } }).catch(() => undefined);
      throw error;
    });
  }

  return { revise, adoptStaged, isReady: seen !== undefined, live: live.data };
}

type ReviseProps = ActionDialogProps & { revising: { live: Orientation | undefined; isReady: boolean } };

/** A dialog that waits until the head is known, and shows the competing revision after a conflict. */
export function ReviseDialog({ revising: { live, isReady }, action, children, ...props }: ReviseProps) {
  const { mutate, isPending, error } = action;
  return (
    <Confirm
      {...props}
      isBusy={isPending || !isReady}
      error={isConflict(error) ? null : error}
      onSubmit={() => mutate(undefined)}
    >
      {children}
      {isConflict(error) && (
        <Notice tone="warn" role="alert" title="The orientation was changed meanwhile, so nothing was done.">
          <Text>{live ? `It now says: “${live.text}”` : 'There is now none.'}</Text> Try again to replace that.
        </Notice>
      )}
    </Confirm>
  );
}

interface TextProps {
  value: string;
  hint: string | undefined;
  onChange: (text: string) => void;
}

export function OrientationText({ value, hint, onChange }: TextProps) {
  return (
    <TextAreaField
      label="Orientation"
      hint={hint && <Text>{hint}</Text>}
      rows={4}
      required
      maxLength={MAX_CHARS}
      value={value}
      // Blank text would withdraw the orientation.
      onChange={(value) => onChange(value.trim() ? value : '')}
    />
  );
}

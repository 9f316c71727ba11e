// Changing a scope's orientation: a revision is staged, then adopted against the head that the person saw.
import { useState } from 'react';
import type { NewOrientation, Orientation, OrientationStamp } from '../../core/orientation/orientation.js';
import { useApi } from '../api/hooks.js';
import { api } from '../api/client.js';
import { TextAreaField } from '../ui/controls.js';
import { Text } from '../ui/text.js';
import { UntrustedNotice } from '../ui/untrusted.js';

export type Scope = { kind: 'agent' | 'user'; agent: string };

/** What the page showed when the person chose to change it. */
export interface Seen {
  head: string | null;
  live: Orientation | undefined;
}

const MAX_CHARS = 8000;

export const nameOf = ({ user, byAgent }: OrientationStamp) => (byAgent ? `the agent, in a job of ${user}` : user);

export function UntrustedMark({ of, children }: { of: Orientation | undefined; children?: string }) {
  return (
    <UntrustedNotice title="This text may hold untrusted content." sources={of?.untrusted ?? []}>
      {children ?? 'Each job that is sent it counts as having read that content.'}
    </UntrustedNotice>
  );
}

export function useRevision(id: string | null | undefined) {
  return useApi('/orientations/:id', { params: { id: id ?? '' }, enabled: Boolean(id), every: false });
}

export function useHead(scope: Scope) {
  const head = useApi('/orientations', { query: { ...scope, limit: 1 } });
  const live = useRevision(head.data?.live);
  // It stays undefined until the live text is loaded, so that nobody replaces a text which they were not shown.
  const shown: Seen | undefined =
    head.data && (live.data || !head.data.live) ? { head: head.data.head, live: live.data } : undefined;
  return { head, live, shown };
}

type Draft = Omit<NewOrientation, 'scope' | 'parent'>;
type Adopt<T> = (adoption: { revision: string; expectedParent: string | null }) => Promise<T>;
export type Revising = ReturnType<typeof useRevisions>;

/** `base` is the head that the text was written against. Only the person's own choice replaces a later one. */
export function useRevisions(scope: Scope, base: string | null) {
  const now = useHead(scope);
  const [accepted, accept] = useState<string>();
  const expectedParent = accepted ?? base;

  function stage(draft: Draft): Promise<Orientation> {
    return api.post('/orientations', { body: { ...draft, scope, parent: expectedParent } });
  }

  async function revise<T>(draft: Draft, adopt: Adopt<T>): Promise<T> {
    const { id } = await stage(draft);
    return adopt({ revision: id, expectedParent }).catch(async (error: unknown) => {
      // Discard the staged revision. The server refuses to if it was adopted after all.
      await api.delete('/orientations/:id', { params: { id } }).catch(() => undefined);
      throw error;
    });
  }

  return { ...now, base, expectedParent, accept, stage, revise };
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
      className="maintenance-text"
      rows={4}
      required
      maxLength={MAX_CHARS}
      value={value}
      // Blank text would withdraw the orientation.
      onChange={(value) => onChange(value.trim() ? value : '')}
    />
  );
}

// The arguments of the tools that `selfSteering` gives an agent, and what people are told about its texts.
import { z } from 'zod';
import { foreignId } from '../kernel/base/ids.js';
import { shorten } from '../kernel/base/text.js';
import type { Notice } from '../notifications/notifications.js';
import {
  isWithdrawal,
  newOrientationSchema,
  ORIENTATION_LIMITS,
  type LiveOrientation,
  type Orientation,
  type OrientationScope,
} from './orientation.js';

export const STEERING_TOOLS = {
  current: 'orientation_current',
  stage: 'orientation_stage',
  adopt: 'orientation_adopt',
} as const;

export const SCOPE_KINDS = ['job', 'user', 'agent'] as const;

/** A model names only the kind of scope, so it has no way to name another job, user or agent. */
export function scopeOfJob(
  kind: OrientationScope['kind'],
  { id, agent, userId }: { id: string; agent: string; userId: string },
): OrientationScope {
  if (kind === 'job') return { kind, job: id };
  return kind === 'user' ? { kind, agent, user: userId } : { kind, agent };
}

/** It has no `placement`, because `end_of_request` would send the agent's words in the user's role. */
export const stageInput = z.object({
  scope: z
    .enum(SCOPE_KINDS)
    .default('job')
    .describe("job: only this job. user: all your jobs for this user. agent: everyone's jobs, which the admins decide"),
  text: z
    .string()
    .max(ORIENTATION_LIMITS.textChars)
    .describe("The whole text, which replaces the scope's last one. Empty text clears it"),
  mode: newOrientationSchema.shape.mode.describe(
    'form: an approach. situate: the present situation. elaborate: more detail. repair: corrects a mistake',
  ),
  sources: newOrientationSchema.shape.sources.describe('What it is based on, for the record'),
  parent: newOrientationSchema.shape.parent,
});
export type Staging = z.output<typeof stageInput>;

/** It has no `delivery`, because a stored-only head would hide that a person's text is still the live one. */
export const adoptInput = z.object({
  revision: foreignId.describe(`The id that ${STEERING_TOOLS.stage} gave in this job`),
  expectedParent: foreignId
    .nullable()
    .optional()
    .describe("The scope's head as you last saw it, or null if it had none. Default the revision's parent"),
  operationId: foreignId.optional().describe("The same one again gives the first receipt. Default this call's id"),
});
export type Adopting = z.output<typeof adoptInput>;

/** Leaves room in a preview for the longest new text. */
const REPLACED_CHARS = 4000;

/** The new text comes last and unchanged, and the old one is quoted, so that neither can imitate the words around it. */
export function previewOfAdoption(revision: Orientation, live: LiveOrientation | undefined): string {
  const { scope, mode, text } = revision;
  const where = scope.kind === 'job' ? 'this job' : `all your jobs with ${scope.agent}, running and later ones`;
  const writer = live?.authorJob ? 'the agent' : 'a person';
  const replaced = live
    ? `It removes this orientation, which ${writer} wrote:\n${shorten(live.text.replace(/^/gm, '> '), REPLACED_CHARS)}`
    : 'No orientation is live there now.';
  const added = isWithdrawal(revision) ? 'It adds no text.' : `It adds this text, in the mode ${mode}:\n${text}`;
  return `This changes what the agent is told in ${where}.\n\n${replaced}\n\n${added}`;
}

/** This is sent to outside channels, so it holds nothing of the text, and does not name the user. */
export function offerNotice(agent: string, revision: string): Notice {
  const commands = ['show', 'adopt', 'discard'].map((verb) => `npx longwatch orientation ${verb} ${revision}`);
  return {
    topic: 'orientation_offered',
    subject: revision,
    title: `${agent} offers an orientation for everyone's jobs`,
    body: `Nothing changes unless an admin adopts it. To read it, and adopt or decline it:\n${commands.join('\n')}`,
  };
}

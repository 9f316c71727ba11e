import { z } from 'zod';
import { namesOf } from '../kernel/base/paths.js';
import { MARKDOWN } from './extension.js';

const PATH_BYTES = 512;
const NAME_BYTES = 255;

function tidy(path: string): string {
  return namesOf(path.normalize('NFC')).join('/');
}

/** Every note must be exportable as a file, and importable again as the same note. */
function problemWith(path: string): string | undefined {
  const names = path.split('/');
  if (/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\\]/u.test(path)) return 'must have no backslash or control character';
  if (names.some((name) => name.startsWith('.'))) return 'must have no name that is empty or starts with a dot';
  if (names.slice(0, -1).some((name) => MARKDOWN.test(name))) return 'must have no folder whose name ends in .md';
  if (Buffer.byteLength(path) > PATH_BYTES || names.some((name) => Buffer.byteLength(name) > NAME_BYTES))
    return `must be at most ${PATH_BYTES} bytes, and ${NAME_BYTES} for each name`;
  return undefined;
}

function checked(spell: (given: string) => string) {
  return z.string().transform((given, context) => {
    const path = spell(given);
    const message = problemWith(path);
    if (message) context.addIssue({ code: 'custom', message });
    return path;
  });
}

/** Normalises a path and adds `.md`, so that policy, the approver and the store all see the same string. */
export const notePathSchema = checked((given) => `${tidy(given).replace(MARKDOWN, '')}.md`).describe(
  'Such as projects/plan.md. Letter case does not matter',
);

export const noteFolderSchema = checked(tidy).describe('Only the notes in this folder and below it');

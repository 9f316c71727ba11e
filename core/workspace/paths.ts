import { z } from 'zod';
import { namesOf } from '../kernel/base/paths.js';

export const ROOT = '.';

/** With the temporary folder as its prefix, a path must still fit in the 1,024 bytes that macOS allows. */
export const MAX_PATH_BYTES = 768;
const MAX_NAME_BYTES = 255;

function problemWith(path: string): string | undefined {
  const names = path.split('/');
  if (path.startsWith('/')) return 'must be relative to the workspace, without a leading /';
  if (names.includes('..')) return 'must stay in the workspace, without ..';
  if (path.includes('\0') || !path.isWellFormed()) return 'must be valid Unicode without NUL';
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `must be at most ${MAX_PATH_BYTES} bytes long`;
  if (names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES))
    return `must have no name longer than ${MAX_NAME_BYTES} bytes`;
  return undefined;
}

/** Normalizes a path, so that permission rules, the approver and the store all see the same string. */
export const pathSchema = z
  .string()
  .superRefine((path, context) => {
    const message = problemWith(path);
    if (message) context.addIssue({ code: 'custom', message });
  })
  .transform((path) => namesOf(path).join('/') || ROOT)
  .describe('Relative to the workspace, such as notes/plan.md');

export function childOf(folder: string, name: string): string {
  return folder === ROOT ? name : `${folder}/${name}`;
}

export function parentOf(path: string): string {
  return path.includes('/') ? path.slice(0, path.lastIndexOf('/')) : ROOT;
}

/** The folders above a path, from the top down, without the root. */
export function ancestorsOf(path: string): string[] {
  const parent = parentOf(path);
  return parent === ROOT ? [] : [...ancestorsOf(parent), parent];
}

import type { Bind } from './backend.js';

export type NoteClient = object;

export function noteClient(_bind: Bind): NoteClient {
  return {};
}

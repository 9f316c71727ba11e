import type { ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import type { NotesReader } from '../../core/notes.js';
import type { Basics } from '../basics.js';

export function noteTools(_basics: Basics, _agent: ReadyAgent): ReadyTool[] {
  return [];
}

export function notesFor(_basics: Basics, _userId: string): NotesReader {
  return { read: async () => undefined };
}

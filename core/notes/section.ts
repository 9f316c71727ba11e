import type { ConfigSection } from '../kernel/agents/config-section.js';
import { notesAccessSchema, noteToolNames, type NotesAccess, type NotesReader } from './notes.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /** Gives the agent tools to read, or also to write, its user's notes and the shared notes. @default no access */
    notes?: NotesAccess;
  }
}

declare module '../kernel/agents/contexts.js' {
  interface AgentContext {
    /** Reads the user's notes and the shared notes. */
    notes: NotesReader;
  }
}

export const section: ConfigSection = {
  agent: {
    fields: { askUser: { notes: notesAccessSchema.optional() } },
    toolNames: ({ definition }) => noteToolNames(definition),
  },
};

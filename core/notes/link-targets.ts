import { z } from 'zod';

/** Where one of a note's links leads. */
export const noteLinkSchema = z.object({
  key: z.string().describe('Tells apart the links of one note'),
  target: z.string().describe('As written, with its #heading and without its label'),
  kind: z.enum(['note', 'dead_anchor', 'ambiguous_link', 'dead_link', 'attachment', 'folder', 'web']),
  paths: z.array(z.string()).describe('The note that it leads to, or up to five that an ambiguous link may mean'),
  anchor: z.string().nullable().describe('The heading or ^block that it names'),
  name: z
    .string()
    .nullable()
    .describe('The attachment, folder or web address. For a dead link, the path of a new note that would mend it'),
});
export type NoteLink = z.infer<typeof noteLinkSchema>;

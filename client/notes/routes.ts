import * as requests from '../../core/notes/requests.js';
import { findingSchema } from '../../core/notes/findings.js';
import { noteLinkSchema } from '../../core/notes/link-targets.js';
import { findingCountsSchema, noteLintSchema } from '../../core/notes/lint.js';
import { importedSchema, noteHitSchema, noteInfoSchema, noteSchema } from '../../core/notes/notes.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import * as notes from './client.js';
import { route } from '../kernel/http/route.js';

export const NOTE_ROUTES = [
  route.get('/api/notes', {
    summary: 'List your private notes or the shared ones, by path.',
    query: requests.noteQuerySchema,
    response: pageSchema(noteInfoSchema),
    handle: (caller, { query }) => notes.listNotes(caller, query),
  }),
  route.get('/api/notes/search', {
    summary: 'Search your private notes and the shared ones, best match first.',
    query: requests.noteSearchSchema,
    response: pageSchema(noteHitSchema),
    handle: (caller, { query }) => notes.searchNotes(caller, query),
  }),
  route.get('/api/notes/content', {
    summary: 'Get the note at path, or an earlier version of it.',
    query: requests.noteRefSchema,
    response: noteSchema,
    handle: (caller, { query }) => notes.readNote(caller, query),
  }),
  route.put('/api/notes/content', {
    summary: 'Create or replace a note. Shared ones are for admins to change.',
    body: requests.noteWriteSchema,
    response: noteInfoSchema,
    handle: (caller, { body }) => notes.writeNote(caller, body),
  }),
  route.delete('/api/notes/content', {
    summary: 'Delete a note. It can be restored, unless it is purged.',
    query: requests.noteDeletionSchema,
    response: noteInfoSchema,
    handle: (caller, { query }) => notes.deleteNote(caller, query),
  }),
  route.get('/api/notes/history', {
    summary: "List a note's versions and who wrote them, newest first.",
    query: requests.historyQuerySchema,
    response: pageSchema(noteInfoSchema),
    handle: (caller, { query }) => notes.listNoteVersions(caller, query),
  }),
  route.post('/api/notes/restore', {
    summary: "Write an earlier version's text as a new version.",
    body: requests.noteRestoreSchema,
    response: noteInfoSchema,
    handle: (caller, { body }) => notes.restoreNote(caller, body),
  }),
  route.post('/api/notes/import', {
    summary: 'Write many notes: all of them or none.',
    body: requests.noteImportSchema,
    response: importedSchema,
    handle: (caller, { body }) => notes.importNotes(caller, body),
  }),
  route.get('/api/notes/export', {
    summary: 'List notes with their text, by path.',
    query: requests.exportQuerySchema,
    response: pageSchema(noteSchema),
    handle: (caller, { query }) => notes.exportNotes(caller, query),
  }),
  route.get('/api/notes/links', {
    summary: 'List where the links in a note lead now, by the rules of the memory lint.',
    query: requests.noteRefSchema,
    response: pageSchema(noteLinkSchema),
    handle: (caller, { query }) => notes.listNoteLinks(caller, query),
  }),
  route.get('/api/notes/lint', {
    summary: "Get the memory lint's last check and its count of findings. For the shared notes, admins only.",
    query: requests.lintQuerySchema,
    response: noteLintSchema,
    handle: (caller, { query }) => notes.getNoteLint(caller, query),
  }),
  route.get('/api/notes/findings', {
    summary: 'List the findings that hold for the notes as they are now. For the shared notes, admins only.',
    query: requests.findingQuerySchema,
    response: pageSchema(findingSchema),
    handle: (caller, { query }) => notes.listNoteFindings(caller, query),
  }),
  route.post('/api/notes/findings/count', {
    summary: 'Count the findings of each of these notes. It changes nothing. For the shared notes, admins only.',
    body: requests.findingCountsRequestSchema,
    response: findingCountsSchema,
    handle: (caller, { body }) => notes.countNoteFindings(caller, body),
  }),
];

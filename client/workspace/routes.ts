import { pageSchema } from '../../core/kernel/base/pages.js';
import { fileContentSchema, fileInfoSchema, filePathSchema, fileQuerySchema } from '../../core/workspace/tree.js';
import { listFiles, readFile } from './client.js';
import { route } from '../kernel/http/route.js';

export const FILE_ROUTES = [
  route.get('/api/jobs/:id/files', {
    summary: "List the saved files of a job's workspace, by path.",
    query: fileQuerySchema,
    response: pageSchema(fileInfoSchema),
    handle: (caller, { params, query }) => listFiles(caller, params.id, query),
  }),
  route.get('/api/jobs/:id/files/content', {
    summary: 'Get the saved file at path, as text or as base64.',
    query: filePathSchema,
    response: fileContentSchema,
    handle: (caller, { params, query }) => readFile(caller, params.id, query.path),
  }),
];

import { pageSchema } from '../../core/kernel/base/pages.js';
import { fileContentSchema, fileInfoSchema, filePathSchema, fileQuerySchema } from '../../core/workspace/tree.js';
import { listFiles, readFile } from './client.js';
import type { Route } from '../kernel/http/route.js';

export const FILE_ROUTES = [
  {
    method: 'get',
    path: '/api/jobs/:id/files',
    summary: "List the saved files of a job's workspace, by path.",
    query: fileQuerySchema,
    response: pageSchema(fileInfoSchema),
    handle: (caller, request) => listFiles(caller, request.param('id'), request.query),
  },
  {
    method: 'get',
    path: '/api/jobs/:id/files/content',
    summary: 'Get the saved file at path, as text or as base64.',
    query: filePathSchema,
    response: fileContentSchema,
    handle: (caller, request) => readFile(caller, request.param('id'), request.query.path),
  },
] as const satisfies Route[];

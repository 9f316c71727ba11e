import * as contracts from '../../core/orientation/orientation.js';
import * as orientation from './client.js';
import type { Route } from '../kernel/http/route.js';

export const ORIENTATION_ROUTES = [
  {
    method: 'post',
    path: '/api/orientations',
    summary: 'Stage a revision of orientation. Nothing changes until it is adopted.',
    body: contracts.newOrientationSchema,
    response: contracts.orientationSchema,
    status: 201,
    handle: (caller, { body }) => orientation.stageOrientation(caller, body as contracts.NewOrientation),
  },
  {
    method: 'post',
    path: '/api/orientations/adopt',
    summary: "Make a staged revision its scope's head. The same operationId gives the first receipt again.",
    body: contracts.adoptionSchema,
    response: contracts.adoptionReceiptSchema,
    handle: (caller, { body }) => orientation.adoptOrientation(caller, body as contracts.Adoption),
  },
  {
    method: 'get',
    path: '/api/orientations',
    summary: "List a scope's revisions, newest first, with its head and the one that is live.",
    query: contracts.orientationQuerySchema,
    response: contracts.orientationPageSchema,
    handle: (caller, { query }) => orientation.listOrientations(caller, query as object as contracts.OrientationQuery),
  },
  {
    method: 'get',
    path: '/api/orientations/:id',
    summary: 'Get a revision.',
    response: contracts.orientationSchema,
    handle: (caller, request) => orientation.getOrientation(caller, request.param('id')),
  },
  {
    method: 'delete',
    path: '/api/orientations/:id',
    summary: 'Discard a revision that was never adopted.',
    response: contracts.orientationSchema,
    handle: (caller, request) => orientation.discardOrientation(caller, request.param('id')),
  },
] as const satisfies Route[];

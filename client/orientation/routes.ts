import * as contracts from '../../core/orientation/orientation.js';
import * as orientation from './client.js';
import { route } from '../kernel/http/route.js';

export const ORIENTATION_ROUTES = [
  route.post('/api/orientations', {
    summary: 'Stage a revision of orientation. Nothing changes until it is adopted.',
    body: contracts.newOrientationSchema,
    response: contracts.orientationSchema,
    status: 201,
    handle: (caller, { body }) => orientation.stageOrientation(caller, body),
  }),
  route.post('/api/orientations/adopt', {
    summary: "Make a staged revision its scope's head. The same operationId gives the first receipt again.",
    body: contracts.adoptionSchema,
    response: contracts.adoptionReceiptSchema,
    handle: (caller, { body }) => orientation.adoptOrientation(caller, body),
  }),
  route.get('/api/orientations', {
    summary: "List a scope's revisions, newest first, with its head and the one that is live.",
    query: contracts.orientationQuerySchema,
    response: contracts.orientationPageSchema,
    handle: (caller, { query }) => orientation.listOrientations(caller, query as contracts.OrientationQuery),
  }),
  route.get('/api/orientations/:id', {
    summary: 'Get a revision.',
    response: contracts.orientationSchema,
    handle: (caller, { params }) => orientation.getOrientation(caller, params.id),
  }),
  route.delete('/api/orientations/:id', {
    summary: 'Discard a revision that was never adopted.',
    response: contracts.orientationSchema,
    handle: (caller, { params }) => orientation.discardOrientation(caller, params.id),
  }),
];

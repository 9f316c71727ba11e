import { pageQuerySchema, pageSchema } from '../../core/kernel/base/pages.js';
import * as contracts from '../../core/releases/contracts.js';
import { activateRelease, diffRelease, getRelease, listActivations, listReleases, rollBack } from './client.js';
import { route } from '../kernel/http/route.js';

export const RELEASE_ROUTES = [
  route.get('/api/agents/:id/releases', {
    summary: "List an agent's releases, newest first. For admins, as are all the routes of releases.",
    query: pageQuerySchema,
    response: pageSchema(contracts.releaseSchema),
    handle: (caller, { params, query }) => listReleases(caller, params.id, query),
  }),
  route.get('/api/agents/:id/releases/:release', {
    summary: 'Get a release with its files. The name active gives the one that new jobs get.',
    response: contracts.wholeReleaseSchema,
    handle: (caller, { params }) => getRelease(caller, params.id, params.release),
  }),
  route.get('/api/agents/:id/releases/:release/diff', {
    summary: 'Get a unified diff from another release to this one.',
    query: contracts.diffQuerySchema,
    response: contracts.diffSchema,
    handle: (caller, { params, query }) => diffRelease(caller, params.id, params.release, query),
  }),
  route.post('/api/agents/:id/releases/:release/activate', {
    summary: 'Make an earlier release the active one again, if the epoch is still the one that you saw.',
    body: contracts.switchSchema,
    response: contracts.activationSchema,
    handle: (caller, { params, body }) => activateRelease(caller, params.id, params.release, body),
  }),
  route.post('/api/agents/:id/rollback', {
    summary: 'Go back to the release that the active one replaced, if the epoch is still the one that you saw.',
    body: contracts.switchSchema,
    response: contracts.activationSchema,
    handle: (caller, { params, body }) => rollBack(caller, params.id, body),
  }),
  route.get('/api/agents/:id/activations', {
    summary: 'List who or what activated each release, with its scores and its probation.',
    query: contracts.activationQuerySchema,
    response: pageSchema(contracts.activationSchema),
    handle: (caller, { params, query }) => listActivations(caller, params.id, query),
  }),
];

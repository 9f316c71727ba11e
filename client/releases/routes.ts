import { pageQuerySchema, pageSchema } from '../../core/kernel/base/pages.js';
import * as contracts from '../../core/releases/contracts.js';
import { activateRelease, diffRelease, getRelease, listActivations, listReleases, rollBack } from './client.js';
import type { Route } from '../kernel/http/route.js';

export const RELEASE_ROUTES = [
  {
    method: 'get',
    path: '/api/agents/:id/releases',
    summary: "List an agent's releases, newest first. For admins, as are all the routes of releases.",
    query: pageQuerySchema,
    response: pageSchema(contracts.releaseSchema),
    handle: (caller, request) => listReleases(caller, request.param('id'), request.query),
  },
  {
    method: 'get',
    path: '/api/agents/:id/releases/:release',
    summary: 'Get a release with its files. The name active gives the one that new jobs get.',
    response: contracts.wholeReleaseSchema,
    handle: (caller, request) => getRelease(caller, request.param('id'), request.param('release')),
  },
  {
    method: 'get',
    path: '/api/agents/:id/releases/:release/diff',
    summary: 'Get a unified diff from another release to this one.',
    query: contracts.diffQuerySchema,
    response: contracts.diffSchema,
    handle: (caller, request) => diffRelease(caller, request.param('id'), request.param('release'), request.query),
  },
  {
    method: 'post',
    path: '/api/agents/:id/releases/:release/activate',
    summary: 'Make an earlier release the active one again, if the epoch is still the one that you saw.',
    body: contracts.switchSchema,
    response: contracts.activationSchema,
    handle: (caller, request) =>
      activateRelease(caller, request.param('id'), request.param('release'), request.body as contracts.Switch),
  },
  {
    method: 'post',
    path: '/api/agents/:id/rollback',
    summary: 'Go back to the release that the active one replaced, if the epoch is still the one that you saw.',
    body: contracts.switchSchema,
    response: contracts.activationSchema,
    handle: (caller, request) => rollBack(caller, request.param('id'), request.body as contracts.Switch),
  },
  {
    method: 'get',
    path: '/api/agents/:id/activations',
    summary: 'List who or what activated each release, with its scores and its probation.',
    query: pageQuerySchema,
    response: pageSchema(contracts.activationSchema),
    handle: (caller, request) => listActivations(caller, request.param('id'), request.query),
  },
] as const satisfies Route[];

import * as contracts from '../../core/maintenance/cases/contracts.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import { decideFrontier, getCase, getFrontier, listCases } from './client.js';
import { route } from '../kernel/http/route.js';

export const CASE_ROUTES = [
  route.get('/api/cases', {
    summary: 'List your cases, closed ones too, newest first.',
    query: contracts.caseQuerySchema,
    response: pageSchema(contracts.caseContract),
    handle: (caller, { query }) => listCases(caller, query),
  }),
  route.get('/api/cases/:id', {
    summary: 'Get a case with its evidence and its history.',
    response: contracts.wholeCaseSchema,
    handle: (caller, { params }) => getCase(caller, params.id),
  }),
  route.get('/api/frontier', {
    summary: 'List your live cases, in the order in which they would be repaired.',
    query: contracts.frontierQuerySchema,
    response: contracts.frontierSchema,
    handle: (caller, { query }) => getFrontier(caller, query),
  }),
  route.post('/api/frontier/decisions', {
    summary: 'Select, defer or abandon one of your cases, or choose quiet for an agent.',
    body: contracts.decisionSchema,
    response: contracts.decidedSchema,
    handle: (caller, { body }) => decideFrontier(caller, body),
  }),
];

import {
  caseQuerySchema,
  caseContract,
  decidedSchema,
  decisionSchema,
  frontierQuerySchema,
  frontierSchema,
  wholeCaseSchema,
} from '../../core/maintenance/cases/contracts.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import { decideFrontier, getCase, getFrontier, listCases } from './client.js';
import { route } from '../kernel/http/route.js';

export const CASE_ROUTES = [
  route.get('/api/cases', {
    summary: 'List your cases, closed ones too, newest first.',
    query: caseQuerySchema,
    response: pageSchema(caseContract),
    handle: (caller, { query }) => listCases(caller, query),
  }),
  route.get('/api/cases/:id', {
    summary: 'Get a case with its evidence and its history.',
    response: wholeCaseSchema,
    handle: (caller, { params }) => getCase(caller, params.id),
  }),
  route.get('/api/frontier', {
    summary: 'List your live cases, in the order in which they would be repaired.',
    query: frontierQuerySchema,
    response: frontierSchema,
    handle: (caller, { query }) => getFrontier(caller, query),
  }),
  route.post('/api/frontier/decisions', {
    summary: 'Select, defer or abandon one of your cases, or choose quiet for an agent.',
    body: decisionSchema,
    response: decidedSchema,
    handle: (caller, { body }) => decideFrontier(caller, body),
  }),
];

import {
  caseQuerySchema,
  caseContract,
  decidedSchema,
  decisionSchema,
  frontierQuerySchema,
  frontierSchema,
  wholeCaseSchema,
  type CaseDecision,
} from '../../core/maintenance/cases/contracts.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import { decideFrontier, getCase, getFrontier, listCases } from './client.js';
import type { Route } from '../kernel/http/route.js';

export const CASE_ROUTES = [
  {
    method: 'get',
    path: '/api/cases',
    summary: 'List your cases, closed ones too, newest first.',
    query: caseQuerySchema,
    response: pageSchema(caseContract),
    handle: (caller, { query }) => listCases(caller, query),
  },
  {
    method: 'get',
    path: '/api/cases/:id',
    summary: 'Get a case with its evidence and its history.',
    response: wholeCaseSchema,
    handle: (caller, request) => getCase(caller, request.param('id')),
  },
  {
    method: 'get',
    path: '/api/frontier',
    summary: 'List your live cases, in the order in which they would be repaired.',
    query: frontierQuerySchema,
    response: frontierSchema,
    handle: (caller, { query }) => getFrontier(caller, query),
  },
  {
    method: 'post',
    path: '/api/frontier/decisions',
    summary: 'Select, defer or abandon one of your cases, or choose quiet for an agent.',
    body: decisionSchema,
    response: decidedSchema,
    handle: (caller, { body }) => decideFrontier(caller, body as CaseDecision),
  },
] as const satisfies Route[];

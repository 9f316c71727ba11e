import { z } from 'zod';
import { pageQuerySchema, pageSchema, tokenQuerySchema, usageQuerySchema } from '../../../core/kernel/base/pages.js';
import { explainSchema, explanationSchema, type CallToExplain } from '../../../core/kernel/access/policy.js';
import { groupInfoSchema, roleInfoSchema } from '../../../core/kernel/access/roles.js';
import { standingRuleSchema } from '../../../core/kernel/access/standing-rules.js';
import { usageSchema } from '../../../core/kernel/jobs/usage.js';
import {
  accountSchema,
  newTokenSchema,
  newUserSchema,
  tokenSchema,
  userChangesSchema,
  userSchema,
  type NewToken,
  type NewUser,
  type UserChanges,
} from '../../../core/kernel/access/users.js';
import { explainCall, listGroups, listRoles } from './policy.js';
import { listRules, revokeRule } from './standing-rules.js';
import { createToken, listTokens, revokeToken } from './tokens.js';
import { listUsage } from '../jobs/usage.js';
import { createUser, getUser, listUsers, updateUser } from './users.js';
import type { Route } from '../http/route.js';

const revoked = z.object({ revoked: z.literal(true) });

export const ACCESS_ROUTES = [
  {
    method: 'get',
    path: '/api/me',
    summary: 'Get the user whose token this is.',
    response: accountSchema,
    handle: (caller) => getUser(caller),
  },
  {
    method: 'post',
    path: '/api/users',
    summary: 'Add a user, and get their token. Admins only.',
    body: newUserSchema,
    response: userSchema.extend({ token: z.string() }),
    status: 201,
    handle: (caller, { body }) => createUser(caller, body as NewUser),
  },
  {
    method: 'get',
    path: '/api/users',
    summary: 'List the users, newest first. Admins only.',
    query: pageQuerySchema,
    response: pageSchema(accountSchema),
    handle: (caller, { query }) => listUsers(caller, query),
  },
  {
    method: 'get',
    path: '/api/users/:id',
    summary: 'Get yourself or, as an admin, anyone.',
    response: accountSchema,
    handle: (caller, request) => getUser(caller, request.param('id')),
  },
  {
    method: 'patch',
    path: '/api/users/:id',
    summary: "Change your time zone or, as an admin, anyone's role, time zone or daily budget.",
    body: userChangesSchema,
    response: accountSchema,
    handle: (caller, request) => updateUser(caller, request.param('id'), request.body as UserChanges),
  },
  {
    method: 'post',
    path: '/api/tokens',
    summary: 'Make another token for yourself. It is shown this once.',
    body: newTokenSchema,
    response: tokenSchema.extend({ token: z.string() }),
    status: 201,
    handle: (caller, { body }) => createToken(caller, body as NewToken),
  },
  {
    method: 'get',
    path: '/api/tokens',
    summary: "List your tokens or, as an admin, a user's.",
    query: tokenQuerySchema,
    response: pageSchema(tokenSchema),
    handle: (caller, { query }) => listTokens(caller, query),
  },
  {
    method: 'delete',
    path: '/api/tokens/:id',
    summary: "Revoke one of your tokens or, as an admin, anyone's.",
    response: revoked,
    handle: (caller, request) => revokeToken(caller, request.param('id')),
  },
  {
    method: 'get',
    path: '/api/roles',
    summary: "List the config's roles. Admins only.",
    response: pageSchema(roleInfoSchema),
    handle: (caller) => listRoles(caller),
  },
  {
    method: 'get',
    path: '/api/groups',
    summary: "List the config's security groups. Admins only.",
    response: pageSchema(groupInfoSchema),
    handle: (caller) => listGroups(caller),
  },
  {
    method: 'post',
    path: '/api/policy/explain',
    summary: 'Say which rule would decide a call. Nothing runs.',
    body: explainSchema,
    response: explanationSchema,
    handle: (caller, { body }) => explainCall(caller, body as CallToExplain),
  },
  {
    method: 'get',
    path: '/api/rules',
    summary: 'List your standing rules, newest first.',
    query: pageQuerySchema,
    response: pageSchema(standingRuleSchema),
    handle: (caller, { query }) => listRules(caller, query),
  },
  {
    method: 'delete',
    path: '/api/rules/:id',
    summary: 'Revoke one of your standing rules.',
    response: revoked,
    handle: (caller, request) => revokeRule(caller, request.param('id')),
  },
  {
    method: 'get',
    path: '/api/usage',
    summary: "List counters by UTC day, user and agent: your own or, as an admin, everyone's.",
    query: usageQuerySchema,
    response: pageSchema(usageSchema),
    handle: (caller, { query }) => listUsage(caller, query),
  },
] as const satisfies Route[];

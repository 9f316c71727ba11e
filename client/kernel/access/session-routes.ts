import { z } from 'zod';
import { serverInfoSchema, signInLinkSchema, signInSchema } from '../../../core/kernel/access/sessions.js';
import { userSchema } from '../../../core/kernel/access/users.js';
import { VERSION } from '../base/package.js';
import { createSignInLink } from './sessions.js';
import { route, type Contract } from '../http/route.js';

export const SESSION_PATH = '/api/session';

/** These two need no authentication and set the cookie, so app.ts has their handlers. */
export const SESSION_CONTRACTS = [
  {
    method: 'post',
    path: SESSION_PATH,
    summary: "Sign in with a token or a link's code, and get a session's cookie. Needs the server's own Origin.",
    body: signInSchema,
    response: userSchema,
  },
  {
    method: 'delete',
    path: SESSION_PATH,
    summary: "End the cookie's session. Needs the server's own Origin.",
    response: z.object({ signedOut: z.literal(true) }),
  },
] as const satisfies Contract[];

export const CONSOLE_ROUTES = [
  route.post('/api/session/links', {
    summary: 'Make a link that signs you in to the console, once.',
    response: signInLinkSchema,
    status: 201,
    handle: ({ backend }, { tokenId, base }) => createSignInLink(backend.db, { tokenId, base }),
  }),
  route.get('/api/server', {
    summary: "Get this server's version, and where its Temporal UI is.",
    response: serverInfoSchema,
    handle: async ({ backend }, { site }) => ({
      version: VERSION,
      temporal: { uiUrl: site.temporalUiUrl ?? null, namespace: backend.settings.namespace },
    }),
  }),
];

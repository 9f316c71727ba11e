import { Hono, type Context, type MiddlewareHandler } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Logger } from 'pino';
import { codeOf, ERROR_STATUS, LongwatchError } from '../../core/errors.js';
import { toJson } from '../../core/text.js';
import { isTransient, unreachable } from '../../store/database.js';
import { findUserByToken } from '../../store/tokens.js';
import { checkTemporal, type Backend, type Caller } from '../backend.js';
import { readJson } from './body.js';
import { receiveHook } from './hooks.js';
import { streamLog } from './live-log.js';
import { openApiDocument } from './openapi.js';
import { LOG_PATH, ROUTES } from './routes/index.js';

/** Postgres's code for a number that its column cannot hold. */
const NUMBER_OUT_OF_RANGE = '22003';

type Bindings = { Variables: { caller: Caller; token: string } };
export type App = Hono<Bindings>;

export function createApp(backend: Backend, log: Logger): App {
  const app: App = new Hono();

  app.get('/', (c) => c.json({ name: 'longwatch', openapi: '/api/openapi.json' }));
  app.get('/healthz', (c) => c.json({ ok: true }));
  app.get('/readyz', async (c) => {
    await Promise.all([backend.db`select 1`, checkTemporal(backend)]);
    return c.json({ ok: true });
  });
  app.get('/api/openapi.json', (c) => c.json(openApiDocument()));

  // Where a notification's link leads. It needs no token, so it looks nothing up.
  app.get('/approvals/:id{apr_[0-9a-f]+}', (c) => {
    const id = c.req.param('id');
    const ways = [
      'approvals    # read it',
      `approve ${id}`,
      `deny ${id} --note "why"`,
      `answer ${id}    # for a question`,
    ];
    return c.text(
      `To answer this approval, with your token:\n\n${ways.map((way) => `  npx longwatch ${way}\n`).join('')}\nIt is also at /api/approvals/${id}.\n`,
    );
  });
  app.post('/hooks/:id', async (c) => inertJson(c, await receiveHook(backend, c.req.param('id'), c.req), 200));

  app.use('/api/*', requireToken(backend));
  app.get(LOG_PATH, (c, next) =>
    c.req.header('accept')?.toLowerCase().includes('text/event-stream')
      ? streamLog(c, c.var, c.req.param('id'))
      : next(),
  );

  for (const route of ROUTES) {
    app[route.method](route.path, async (c) => {
      const query = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ''));
      const body = route.body && (await readJson(c.req, route.bodyIsOptional));
      const result = await route.handle(c.var.caller, { param: (name) => c.req.param(name) ?? '', query, body });
      const isPending = route.mayBePending && 'outcome' in result && result.outcome === 'pending';
      return inertJson(c, result, isPending ? 202 : (route.status ?? 200));
    });
  }

  app.notFound((c) =>
    respond(c, new LongwatchError('not_found', 'there is no such route. /api/openapi.json lists them.')),
  );
  app.onError((err, c) => {
    if (err instanceof LongwatchError) return respond(c, err);
    if (isTransient(err)) return respond(c, unreachable(backend.db, err));
    if (codeOf(err) === NUMBER_OUT_OF_RANGE)
      return respond(c, new LongwatchError('invalid_request', `${err.message}. Send a smaller number.`));
    log.error({ err, method: c.req.method, path: c.req.path }, 'a request failed');
    return respond(
      c,
      new LongwatchError('internal_error', "the request failed unexpectedly. The server's log has the cause."),
    );
  });
  return app;
}

function requireToken(backend: Backend): MiddlewareHandler<Bindings, string, object> {
  return async (c, next) => {
    const token = /^bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '')?.[1];
    const user = token && (await findUserByToken(backend.db, token));
    if (!token || !user) {
      c.header('WWW-Authenticate', 'Bearer');
      const what = token ? 'the token is not valid' : 'the request has no token';
      throw new LongwatchError(
        'unauthorized',
        `${what}. Send "Authorization: Bearer <token>"; \`longwatch users token <user>\` makes one.`,
      );
    }
    c.set('caller', { backend, user, via: c.req.header('user-agent') === 'longwatch-cli' ? 'cli' : 'http' });
    c.set('token', token);
    await next();
  };
}

function respond(c: Context, { code, message, details }: LongwatchError): Response {
  return inertJson(c, { error: { code, message, details } }, ERROR_STATUS[code]);
}

/** Safe to print in a terminal as it is, and never taken for a page. */
function inertJson(c: Context, value: object, status: ContentfulStatusCode): Response {
  return c.body(toJson(value), status, { 'Content-Type': 'application/json', 'X-Content-Type-Options': 'nosniff' });
}

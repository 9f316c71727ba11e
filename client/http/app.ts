import { Hono, type Context } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Logger } from 'pino';
import { codeOf, ERROR_STATUS, LongwatchError } from '../../core/errors.js';
import { toJson } from '../../core/text.js';
import { isTransient, unreachable } from '../../store/database.js';
import { checkTemporal, type Backend } from '../backend.js';
import { authenticate, closeSession, openSession, type Authenticated } from './authentication.js';
import { readJson } from './body.js';
import { serveConsole } from './console.js';
import { protectiveHeaders } from './headers.js';
import { receiveHook } from './hooks.js';
import { streamLog } from './live-log.js';
import { openApiDocument } from './openapi.js';
import { baseOf, refuseStrangers } from './origins.js';
import { SESSION_PATH } from './routes/console.js';
import { LOG_PATH, ROUTES } from './routes/index.js';
import type { Site } from './site.js';

/** Postgres's code for a number that its column cannot hold. */
const NUMBER_OUT_OF_RANGE = '22003';

export type App = Hono<{ Variables: Authenticated }>;

export function createApp(backend: Backend, log: Logger, site: Site = {}): App {
  const app: App = new Hono();

  app.use(protectiveHeaders);
  // A load balancer's probe may use any name.
  app.get('/healthz', (c) => c.json({ ok: true }));
  app.get('/readyz', async (c) => {
    await Promise.all([backend.db`select 1`, checkTemporal(backend)]);
    return c.json({ ok: true });
  });

  app.use(refuseStrangers(site));
  app.get('*', serveConsole());
  app.get('/api/openapi.json', (c) => c.json(openApiDocument()));
  app.post(SESSION_PATH, async (c) => inertJson(c, await openSession(c, backend, site), 200));
  app.delete(SESSION_PATH, async (c) => inertJson(c, await closeSession(c, backend, site), 200));
  app.post('/hooks/:id', async (c) => inertJson(c, await receiveHook(backend, c.req.param('id'), c.req), 200));

  app.use('/api/*', authenticate(backend, site));
  app.get(LOG_PATH, (c, next) =>
    c.req.header('accept')?.toLowerCase().includes('text/event-stream')
      ? streamLog(c, c.var, c.req.param('id'))
      : next(),
  );

  for (const route of ROUTES) {
    app[route.method](route.path, async (c) => {
      const query = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ''));
      const body = route.body && (await readJson(c.req, route.bodyIsOptional));
      const { caller, tokenId } = c.var;
      const param = (name: string) => c.req.param(name) ?? '';
      const result = await route.handle(caller, { param, query, body, tokenId, site, base: baseOf(site, c.req) });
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

function respond(c: Context, { code, message, details }: LongwatchError): Response {
  return inertJson(c, { error: { code, message, details } }, ERROR_STATUS[code]);
}

/** Safe to print in a terminal as it is, and never taken for a page. */
function inertJson(c: Context, value: object, status: ContentfulStatusCode): Response {
  return c.body(toJson(value), status, { 'Content-Type': 'application/json' });
}

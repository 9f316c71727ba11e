import { Hono, type Context } from 'hono';
import type { Logger } from 'pino';
import { codeOf, LongwatchError } from '../core/kernel/base/errors.js';
import { isTransient, unreachable } from '../store/kernel/base/database.js';
import type { Backend } from './kernel/base/backend.js';
import { inertJson, respond } from './kernel/http/responses.js';
import { authenticate, bearerOf, closeSession, openSession } from './kernel/http/authentication.js';
import { readJson } from './kernel/http/body.js';
import { serveConsole } from './kernel/http/console.js';
import type { Authenticated } from './kernel/http/context.js';
import { protectiveHeaders } from './kernel/http/headers.js';
import { traceRefusals } from './events/webhook-refusals.js';
import { receiveHook } from './events/receive-webhook.js';
import { streamLog } from './kernel/http/live-log.js';
import { apiMetrics } from './operations/metrics.js';
import { openApiDocument } from './kernel/http/openapi.js';
import { onlyOperators, operatorRoutes, type MetricsSource } from './operations/routes.js';
import { baseOf, refuseStrangers } from './kernel/http/origins.js';
import { RateLimits } from './kernel/http/rate-limits.js';
import { SESSION_PATH } from './kernel/access/session-routes.js';
import { LOG_PATH, ROUTES } from './routes.js';
import type { Site } from './kernel/http/site.js';

/** Postgres's code for a number that its column cannot hold. */
const NUMBER_OUT_OF_RANGE = '22003';

export type App = Hono<{ Variables: Authenticated }>;

export function createApp(backend: Backend, log: Logger, site: Site = {}, moreMetrics: MetricsSource[] = []): App {
  const app: App = new Hono();
  const limits = new RateLimits(site.rateLimit);
  const metrics = apiMetrics(backend.db);

  app.use(metrics.countRequests, protectiveHeaders);
  app.route('/', operatorRoutes(backend, onlyOperators(backend, site), [metrics.read, ...moreMetrics]));

  app.on(['POST', 'PUT'], '/hooks/:id/*', traceRefusals(backend.db, log));
  app.use(refuseStrangers(site));
  app.get('*', serveConsole());
  app.get('/api/openapi.json', (c) => c.json(openApiDocument()));
  app.post(SESSION_PATH, async (c) => inertJson(c, await openSession(c, backend, site, limits), 200));
  app.delete(SESSION_PATH, async (c) => inertJson(c, await closeSession(c, backend, site), 200));
  app.post('/hooks/:id', async (c) => inertJson(c, await receiveHook(backend, c.req.param('id'), c.req, limits), 200));

  app.use('/api/*', authenticate(backend, site, limits));
  app.get(LOG_PATH, (c, next) => {
    // Nothing reads the body of a HEAD, so its stream would never end.
    if (c.req.method !== 'GET' || !c.req.header('accept')?.toLowerCase().includes('text/event-stream')) return next();
    limits.holdLiveLog(c, c.var.caller.user.id);
    return streamLog(c, c.var, c.req.param('id'));
  });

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
    if (err instanceof LongwatchError) return respond(c, hadWrongCredentials(c, err) ? limits.refuse(c, err) : err);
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

/** A browser with no session, or one that has ended, is always told so: that is how the console knows to ask for a token. */
function hadWrongCredentials({ req }: Context, { code }: LongwatchError): boolean {
  if (req.path.startsWith('/hooks/')) return code === 'unauthorized' || code === 'unknown_webhook';
  const isSignIn = req.method === 'POST' && req.path === SESSION_PATH;
  return code === 'unauthorized' && (isSignIn || bearerOf(req) !== undefined);
}

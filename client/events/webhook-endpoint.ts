import { codeOf } from '../../core/kernel/base/errors.js';
import type { AppExtension } from '../kernel/http/app.js';
import { refuseStrangers } from '../kernel/http/origins.js';
import { inertJson } from '../kernel/http/responses.js';
import { receiveHook } from './receive-webhook.js';
import { traceRefusals } from './webhook-refusals.js';

export const webhookEndpoint: AppExtension = (app, { backend, log, site, limits }) => {
  app.on(['POST', 'PUT'], '/hooks/:id/*', traceRefusals(backend.db, log));
  app.post('/hooks/:id', refuseStrangers(site), async (c) => {
    try {
      return inertJson(c, await receiveHook(backend, c.req.param('id'), c.req, limits), 200);
    } catch (error) {
      c.set('hasWrongCredentials', codeOf(error) === 'unauthorized' || codeOf(error) === 'unknown_webhook');
      throw error;
    }
  });
};

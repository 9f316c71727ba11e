import { codeOf } from '../../core/kernel/base/errors.js';
import type { AppExtension } from '../kernel/http/app.js';
import { checkHostAndOrigin } from '../kernel/http/origins.js';
import { sendJson } from '../kernel/http/responses.js';
import { receiveWebhook } from './receive-webhook.js';
import { recordDeliveries } from './record-deliveries.js';

export const webhookEndpoint: AppExtension = (app, { backend, log, site, limits }) => {
  app.on(['POST', 'PUT'], '/hooks/:id/*', recordDeliveries(backend.db, log));
  app.post('/hooks/:id', checkHostAndOrigin(site), async (c) => {
    try {
      return sendJson(c, await receiveWebhook(backend, c.req.param('id'), c.req, limits), 200);
    } catch (error) {
      c.set('hasWrongCredentials', codeOf(error) === 'unauthorized' || codeOf(error) === 'unknown_webhook');
      throw error;
    }
  });
};

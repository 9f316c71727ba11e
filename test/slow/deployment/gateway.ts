import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { afterTest } from '../../support/cleanup.js';

export const API_KEY = 'the-key';

/**
 * Stands in front of the test's own Temporal as a hosted one's gateway would. It ends TLS, demands a client certificate
 * and the key, serves one namespace, and refuses the operator service.
 */
export async function gateway(target: string, namespace: string, file: (name: string) => string) {
  const [key, cert, ca] = ['server.key', 'server.crt', 'ca.crt'].map((name) => readFileSync(file(name)));
  const server = createSecureServer({ key, cert, ca, requestCert: true });
  const [passed, refused, sessions] = [new Set<string>(), [], []];

  function refusalOf(headers) {
    if (headers.authorization !== `Bearer ${API_KEY}`) return [16, 'the key is wrong'];
    if (headers[':path'].includes('OperatorService')) return [7, 'not for tenants'];
    return headers['temporal-namespace'] === namespace ? undefined : [7, 'not your namespace'];
  }

  server.on('session', (session) => {
    const upstream = connect(`http://${target}`).on('error', () => {});
    sessions.push(session, upstream);
    session.on('error', () => {}).on('close', () => upstream.destroy());
    session.on('stream', (near, headers) => {
      near.on('error', () => {});
      const method = headers[':path'].split('/').at(-1);
      const [status, message] = refusalOf(headers) ?? [];
      if (status) {
        refused.push(method);
        const refusal = { 'content-type': 'application/grpc', 'grpc-status': status, 'grpc-message': message };
        return near.resume().respond({ ':status': 200, ...refusal }, { endStream: true });
      }
      passed.add(method);
      const far = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => near.destroy());
      let trailers = {};
      far.on('trailers', (sent) => (trailers = sent));
      far.on('response', (answer) => {
        if (near.destroyed || near.closed) return;
        if ('grpc-status' in answer) return near.respond(answer, { endStream: true });
        near.respond(answer, { waitForTrailers: true });
        far.pipe(near);
      });
      near.on('wantTrailers', () => near.sendTrailers(trailers)).on('close', () => far.close(8));
      near.pipe(far);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (sessions.forEach((session) => session.destroy()), server.close()));
  return { address: `127.0.0.1:${server.address().port}`, passed, refused };
}

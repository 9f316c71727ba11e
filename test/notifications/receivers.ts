import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterTest } from '../support/cleanup.js';

type Answer = (request, response: ServerResponse) => number | Promise<number>;

/** An HTTP server that keeps what it is sent. `answer` gives the status, and may be replaced. */
export async function receiver(answer: Answer = () => 200) {
  const requests = [];
  const server = createServer((incoming, response) => {
    void text(incoming).then(async (raw) => {
      const { method, url: path, headers } = incoming;
      const request = { method, path, headers, raw, body: JSON.parse(raw || 'null') };
      requests.push(request);
      response.statusCode = await self.answer(request, response);
      response.end('a private answer');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (server.closeAllConnections(), server.close()));
  const titles = () => requests.map(({ body }) => body.data.title);
  const self = { url: `http://127.0.0.1:${server.address().port}`, requests, titles, answer };
  return self;
}

export const never = () => new Promise<number>(() => {});

/** A real SMTP server without TLS. It takes the login `mailer` with `p@ss`, and has no mailbox `nobody`. */
export async function mailServer() {
  const [{ SMTPServer }, { simpleParser }] = await Promise.all([import('smtp-server'), import('mailparser')]);
  const mails = [];
  const refusal = (responseCode) => Object.assign(new Error('a private answer'), { responseCode });
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: ({ username, password }, _session, done) =>
      username === 'mailer' && password === 'p@ss' ? done(null, { user: username }) : done(refusal(535)),
    onRcptTo: ({ address }, _session, done) => done(address.startsWith('nobody@') ? refusal(550) : undefined),
    onData(stream, { envelope }, done) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      simpleParser(stream).then((mail) => (mails.push({ ...mail, recipients }), done()), done);
    },
  }).on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  return { address: `127.0.0.1:${server.server.address().port}`, mails };
}

export function emailVia(address: string, more = {}) {
  const smtpUrl = `smtp://mailer:p%40ss@${address}`;
  return { from: 'agents@example.test', smtpUrl, allowedDomains: ['example.test'], ...more };
}

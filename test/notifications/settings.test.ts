import assert from 'node:assert/strict';
import { httpFailure, channelBackoffMs } from '../../core/notifications/channel-failures.js';
import { isAllowed } from '../../core/notifications/channel-hosts.js';
import { prepareConfig } from '../../core/features.js';
import { spyTool } from '../support/longwatch.js';

const prepare = (notifications, env = {}, agents = {}) => prepareConfig({ agents, notifications }, env).notifications;

describe('where a channel may point', () => {
  const allowed = {
    hosts: ['Hooks.test', '*.corp.test', 'ntfy.test:8443', 'http://plain.test:8080'],
    emailDomains: ['Example.test', '*.corp.test'],
  };
  const passing = (field, values) => values.filter((value) => isAllowed(allowed, 'member', { [field]: value }));

  it('matches scheme, host and port', () => {
    const urls = [
      'https://hooks.test/a@b?c',
      'HTTPS://HOOKS.test:443',
      'https://a.b.corp.test/',
      'https://ntfy.test:8443/t',
      'http://plain.test:8080/',
    ];
    assert.deepEqual(passing('url', urls), urls);
  });

  it('is not taken in by a URL that only looks allowed', () => {
    const urls = [
      'http://hooks.test/',
      'https://hooks.test:8443/',
      'https://ntfy.test/',
      'https://plain.test:8080/',
      'https://hooks.test.evil.test/',
      'https://evilhooks.test/',
      'https://a.hooks.test/',
      'https://h\u043e\u043eks.test/',
      'https://corp.test/',
      'https://.corp.test/',
      'https://evilcorp.test/',
      'https://evil.test/.corp.test',
      'https://hooks.test@evil.test/',
      'https://evil.test@hooks.test/',
      'https://evil.test#@hooks.test',
      'https://hooks.test\\@evil.test/',
      'https://hooks.\ntest/',
      'https:hooks.test',
      'ftp://hooks.test/',
      '',
    ];
    assert.deepEqual(passing('url', urls), []);
  });

  it('takes one plain address at an allowed domain', () => {
    const good = ["Ann.o'neil+x@example.TEST", 'ann@mail.corp.test'];
    const bad = [
      'ann@evil.test',
      'ann@example.test.evil.test',
      'ann@corp.test',
      'eve@evil.test,ann@example.test',
      'eve%evil.test@example.test',
      'evil.test!eve@example.test',
      '"eve@evil.test"@example.test',
      'ann@example.test\r\nBcc: eve@evil.test',
      'ann@example.test\n',
      'Eve <eve@evil.test> a@example.test',
    ];
    assert.deepEqual(passing('address', [...good, ...bad]), good);
    assert.ok(isAllowed({ hosts: [], emailDomains: ['*'] }, 'member', { address: 'ann@any.test' }));
  });

  it('by default lets a member point nowhere, and an admin at any host', () => {
    const { published } = prepare(undefined);
    const target = { url: 'https://hooks.test/' };
    assert.deepEqual([isAllowed(published, 'member', target), isAllowed(published, 'admin', target)], [false, true]);
    assert.ok(!isAllowed(published, 'admin', { address: 'ann@example.test' }));
  });
});

describe("the config's notifications", () => {
  const from = 'agents@example.test';

  it('refuses a host that would allow more than it seems to', () => {
    for (const host of ['*', '*.com', 'a.*.test', 'http://*.corp.test', '*.0.0.1', 'hooks.test/only', 'a@b.test', ''])
      assert.throws(() => prepare({ allowedHosts: [host] }), /notifications.allowedHosts.0: must be a host/, host);
  });

  it('names what is wrong, and repeats no password', () => {
    assert.throws(() => prepare({ email: { from } }), /smtpUrl: is missing/);
    assert.throws(
      () => prepare({ email: { from } }, { LONGWATCH_SMTP_URL: 'smtp://me:hunter2%@mail.test' }),
      ({ message }) => message.startsWith('LONGWATCH_SMTP_URL: must be') && !message.includes('hunter2'),
    );
    assert.throws(() => prepare({}, { LONGWATCH_PUBLIC_URL: 'agents.test' }), /LONGWATCH_PUBLIC_URL: must be a URL/);
    const desk = { model: 'ollama/x', instructions: '', notify: true, tools: { notify: spyTool().tool } };
    assert.throws(() => prepare({}, {}, { desk }), /agents.desk.tools.notify: .*Rename yours/);
  });

  it('requires TLS of a mail server, except on loopback', () => {
    const tlsOf = (smtpUrl) => prepare({ email: { from, smtpUrl } }).smtp.tls;
    const urls = ['smtp://mail.test', 'smtps://mail.test', 'smtp://localhost:1025'];
    assert.deepEqual(urls.map(tlsOf), ['starttls', 'implicit', 'none']);
  });
});

describe('the rest after a failure', () => {
  it('follows Retry-After, in seconds or as a date, for an hour at most', () => {
    const rest = (header) => channelBackoffMs(1, httpFailure('slack', 429, header, 0), 0);
    const headers = ['90', new Date(60_000).toUTCString(), '9'.repeat(400), 'soon', '0', null];
    assert.deepEqual(headers.map(rest), [90_000, 60_000, 3_600_000, 2000, 2000, 2000]);
  });

  it("waits out a 404 from someone's own receiver, but not from Slack", () => {
    const refused = (type) => httpFailure(type, 404, null, 0).refused;
    assert.deepEqual(['webhook', 'slack'].map(refused), [undefined, 'channel']);
  });
});

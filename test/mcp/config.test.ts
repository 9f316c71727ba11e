import assert from 'node:assert/strict';
import fc from 'fast-check';
import { prepareConfig } from '../../core/features.js';
import { name as legalName } from '../../core/kernel/base/ids.js';
import { mcpToolName, prefixOf } from '../../core/mcp/names.js';
import { mayBeMcpTool } from '../../core/mcp/config.js';
import { anyText, check } from '../support/properties.js';
import { configWith, readyServer, TOKEN } from './helpers.js';

describe('MCP servers in the config', () => {
  it('takes what other clients write, and fills in variables', () => {
    const env = { KEY: TOKEN, EMPTY: '', HOME: '/home/ada' };
    const local = readyServer(
      {
        type: 'stdio',
        command: 'npx',
        args: ['${userHome}', '${EMPTY:-a}', '${NONE:-}'],
        env: { K: '${env:KEY}', N: 1 },
      },
      env,
    );
    assert.deepEqual([local.endpoint.args, local.endpoint.env], [['/home/ada', 'a', ''], { K: TOKEN, N: '1' }]);

    for (const type of [undefined, 'http', 'streamable-http', 'streamableHttp']) {
      const { endpoint } = readyServer({ type, url: 'https://a.test/mcp', headers: { Key: 'Bearer ${KEY}' } }, env);
      assert.deepEqual([endpoint.url.href, endpoint.headers], ['https://a.test/mcp', { key: `Bearer ${TOKEN}` }]);
    }
  });

  it('asks nothing of a disabled server, and gives its agent nothing', () => {
    const config = configWith({ old: { type: 'sse', url: '${UNSET}', disabled: true } });
    assert.equal(prepareConfig(config, {}).mcp.size, 0);
  });

  it("says that other clients' grants and unitless timeouts do nothing", () => {
    const server = readyServer({ command: 'x', autoApprove: ['a'], alwaysAllow: [], timeout: 60 });
    assert.deepEqual([server.tools.size, server.timeout, server.warnings.length], [0, undefined, 2]);
    assert.match(server.warnings[0], /^mcpServers\.it\.autoApprove grants nothing/);
  });

  it('names the path and a remedy for each mistake, and never a value', () => {
    const url = `https://ada:${TOKEN}@a.test/?key=${TOKEN}`;
    const mistakes = [
      [{}, /it: needs either a command/],
      [{ command: 'x', url }, /it: needs either a command/],
      [{ type: 'sse', url }, /it\.type: the old SSE transport.*streamable HTTP/],
      [{ type: 'ws', url }, /it\.type: .*'stdio' or 'http'/],
      [{ type: 'stdio' }, /it\.command: is missing/],
      [{ url: `ftp://${TOKEN}` }, /it\.url: is not an HTTP address/],
      [{ url, env: { K: TOKEN } }, /it\.env: means nothing/],
      [{ url, headers: { Key: `${TOKEN}\nb` } }, /it\.headers\.Key: has a character/],
      [{ url, headers: { [`Key: ${TOKEN}`]: '' } }, /it\.headers: has a name/],
      [{ command: 'x', env: { K: `${TOKEN}\${UNSET}` } }, /it\.env\.K: the variable UNSET is not set/],
      [{ command: 'x', args: ['${input:key}'] }, /it\.args\.0: .*only an editor/],
      [{ command: 'x', envFile: '.env' }, /it\.envFile: is not read/],
      [{ command: 'x', disabledTools: ['a'] }, /it: has no field disabledTools/],
      [{ command: 'x', tools: { a: { effect: 'safe' } } }, /it\.tools\.a\.effect/],
    ];
    for (const [server, expected] of mistakes) {
      assert.throws(
        () => readyServer(server),
        ({ code, message }) => code === 'config_invalid' && expected.test(message) && !message.includes(TOKEN),
        JSON.stringify(server),
      );
    }
    const x = { command: 'x' };
    assert.throws(() => prepareConfig(configWith({ x }, { mcp: ['y'] }), {}), /desk\.mcp: .* y\. Choose from x/);
    assert.throws(() => prepareConfig(configWith({ 'a.b': x, 'a b': x }), {}), /both be named a-b_<tool>/);
  });

  it('hides credentials, query values and headers in what a server says', () => {
    const { endpoint } = readyServer({
      url: 'http://ada:pass%2Fword@a.test/?k=in+query',
      headers: { K: `Key ${TOKEN}` },
    });
    assert.equal(endpoint.url.href, 'http://a.test/?k=in+query');
    assert.equal(endpoint.headers.authorization, `Basic ${btoa('ada:pass/word')}`);
    assert.equal(endpoint.redact(`pass/word in+query ${TOKEN}`), '[hidden] [hidden] [hidden]');
  });
});

describe('names of MCP tools', () => {
  const pieces = fc.constantFrom('a', 'b', '_', '-', '.', ' ', '1', 'é', 'ask', 'user', 'workspace', 'x'.repeat(30));
  const names = fc.oneof(
    anyText,
    fc.constantFrom('ask', 'user', 'workspace', 'longwatch', 'workspace_a'),
    fc.array(pieces, { maxLength: 4 }).map((parts) => parts.join('')),
  );

  it('stay as they are where that is legal', () => {
    assert.equal(mcpToolName('files', 'read_file'), 'files_read_file');
    assert.equal(mcpToolName('My docs.v2', 'get-page'), 'My-docs-v2_get-page');
    assert.equal(mcpToolName('workspace', 'read'), 'mcp-workspace_read');
    assert.match(mcpToolName('files', 'dir.list'), /^files_dir_list--[0-9a-f]{12}$/);
    assert.ok(!mayBeMcpTool(configWith({ files: {} }), 'file_read'));
  });

  it('are legal, unreserved and distinct, even when a server lists the name that another tool was given', () => {
    const servers = fc.uniqueArray(names, { selector: prefixOf, maxLength: 5 });
    return check(
      fc.property(servers, fc.array(names), (serverNames, toolNames) => {
        const given = serverNames.flatMap((server) => {
          const copied = toolNames.map((tool) => mcpToolName(server, tool).slice(prefixOf(server).length));
          return [...new Set([...toolNames, ...copied])].map((tool) => mcpToolName(server, tool));
        });
        const config = configWith(Object.fromEntries(serverNames.map((server) => [server, {}])));
        assert.equal(new Set(given).size, given.length);
        for (const name of given) {
          assert.ok(legalName.safeParse(name).success && mayBeMcpTool(config, name), name);
          assert.doesNotMatch(name, /^(workspace_|longwatch_|ask_user$)/);
        }
      }),
    );
  });
});

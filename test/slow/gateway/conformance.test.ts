// The server half of the official conformance suite. docs/guides/gateway.md#conformance has the same lists.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { createApp } from '../../../client/app.js';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { listen } from '../../../client/kernel/http/server.js';
import { gateway } from '../../gateway/helpers.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { spyTool } from '../../support/longwatch.js';
import { logger } from '../../support/servers.js';

const [OLD, NEW] = ['2025-11-25', '2026-07-28'];

/** By scenario, the checks that fail. A scenario is run for each revision that it belongs to, or for those that are named. */
const RUN = {
  'server-initialize': [],
  // No tool of the gateway requires a capability of the client.
  'server-stateless': ['sep-2575-missing-capability-http-400', 'sep-2575-server-rejects-undeclared-capability'],
  ping: [],
  'tools-list': [],
  'tools-call-simple-text': [],
  'tools-call-error': [],
  'tools-call-with-progress': [],
  // A tool's schema is served in draft 7, and says so.
  'json-schema-2020-12': {
    [OLD]: ['json-schema-2020-12-$defs', 'json-schema-2020-12-$schema'],
    [NEW]: ['json-schema-2020-12-$defs', 'json-schema-2020-12-$schema', 'sep-2106-anchor-keyword-preserved'],
  },
  // The older form needs a session.
  'server-sse-multiple-streams': { [NEW]: [] },
  'dns-rebinding-protection': [],
  caching: ['prompts-list', 'resources-list', 'resources-templates-list'].map(
    (list) => `sep-2549-${list}-caching-hints`,
  ),
  'http-header-validation': [],
  // A tool that throws gives a result with `isError`, so no task ends in a protocol error.
  'tasks-lifecycle': ['sep-2663-tasks-get-status-failed'],
  'tasks-capability-negotiation': [],
  'tasks-wire-fields': [],
  'tasks-request-state-removal': [],
  'tasks-request-headers': [],
  'tasks-dispatch-and-envelope': [],
};

/** With the feature that the gateway does not have. */
const NOT_RUN: [RegExp, string][] = [
  [/^(resources-|sep-2164-|prompts-|completion-|sep-2640-)/, 'resources, prompts, completions and skills'],
  [/^tools-call-(image|audio|embedded-resource|mixed-content)$/, 'results other than text'],
  [/logging/, 'log messages'],
  [/elicitation|sampling|^input-required-|^tasks-mrtr-/, 'asking the client for input'],
  [/^server-(sse-polling|session-lifecycle)$/, 'sessions'],
  [/^http-custom-header-/, 'arguments in headers'],
  [/^tasks-(status-notifications|required-task-error)$/, 'notices about tasks, and tools that need a task'],
];

const read = (run, more = {}) => spyTool({ effect: 'read', input: z.object({}), run, ...more }).tool;
const fail = () => Promise.reject(new Error('This tool intentionally returns an error for testing'));

/** The tools that the scenarios call. Those that must become tasks wait for approval. */
const tools = {
  test_simple_text: read(() => 'This is a simple text response for testing.'),
  test_error_handling: read(fail),
  // The scenario wants three notifications, and the gateway sends one every two seconds.
  test_tool_with_progress: read(() => sleep(4500, 'Done.')),
  json_schema_2020_12_tool: read(() => 'Done.', {
    input: z
      .strictObject({
        name: z.string().optional(),
        address: z.object({ street: z.string(), city: z.string() }).meta({ id: 'address', $anchor: 'addressDef' }),
      })
      .meta({
        allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
        if: { required: ['name'] },
        // oxlint-disable-next-line no-thenable
        then: { required: ['phone'] },
        else: { required: ['email'] },
      }),
  }),
  test_streaming_elicitation: read(() => 'Done.'),
  test_logging_tool: read(() => 'Done.'),
  confirm_delete: read(() => 'Done.', { input: z.looseObject({}), approval: true }),
  greet: read(({ name }) => `Hello, ${name}!`, { input: z.object({ name: z.string() }) }),
  slow_compute: read(() => 'Done.', { input: z.looseObject({ seconds: z.number() }), approval: true }),
  failing_job: read(fail, { approval: true }),
};

/** Gives what the suite printed, whether or not its checks passed. */
function suite(...args: string[]): Promise<string> {
  return new Promise((resolve) => {
    const command = ['test/support/mcp-conformance-cli.js', ...args];
    execFile(process.execPath, command, { cwd: PACKAGE_ROOT }, (_error, stdout, stderr) => resolve(stdout + stderr));
  });
}

/** The suite cannot send a token, so this server adds one. A person approves each call that is meant to end soon. */
async function serveToSuite(): Promise<string> {
  const gw = await gateway({ tools });
  const [http, app] = [await listen('127.0.0.1', 0), createApp(gw.lw.backend, logger)];
  afterTest(() => http.close());
  http.serve({
    fetch(request, bindings) {
      request.headers.set('authorization', `Bearer ${gw.token}`);
      return app.fetch(request, bindings);
    },
  });
  let isOver = false;
  const approving = (async () => {
    for (; !isOver; await sleep(200))
      for (const approval of await gw.approvals()) {
        const isDue = Date.now() - Date.parse(approval.createdAt) > 1000 * (approval.args.seconds ?? 1);
        if (isDue) await gw.answer(approval, 'approve');
      }
  })();
  afterTest(() => ((isOver = true), approving));
  return `${http.url}/mcp/${gw.id}`;
}

const [, serverPart] = /Server scenarios.*\n((?: +- .*\n)+)/.exec(await suite('list'));
const scenarios = [...serverPart.matchAll(/- (\S+) \[(.*)\]/g)].map(([, name, revisions]) => ({
  name,
  revisions: revisions === 'extension' ? [NEW] : [OLD, NEW].filter((revision) => revisions.includes(revision)),
}));

describe('the official MCP conformance suite, on the gateway', () => {
  it('has no scenario that is left out without a reason', () => {
    const applying = scenarios.filter(({ name }) => !NOT_RUN.some(([pattern]) => pattern.test(name)));
    assert.deepEqual(new Set(applying.map(({ name }) => name)), new Set(Object.keys(RUN)));
  });

  for (const { name, revisions } of scenarios.filter((scenario) => scenario.name in RUN))
    it(`passes ${name}${Object.values(RUN[name]).flat().length > 0 ? ', except for the listed checks' : ''}`, async () => {
      const url = await serveToSuite();
      for (const revision of revisions) {
        const failing = Array.isArray(RUN[name]) ? RUN[name] : RUN[name][revision];
        if (!failing) continue;
        const folder = tempFolder();
        const printed = await suite(
          'server',
          '--url',
          url,
          '--scenario',
          name,
          '--spec-version',
          revision,
          '--force',
          '-o',
          folder,
        );
        const checks = JSON.parse(readFileSync(join(folder, readdirSync(folder)[0], 'checks.json'), 'utf8'));
        const idsWith = (...statuses) => checks.filter(({ status }) => statuses.includes(status)).map(({ id }) => id);
        assert.deepEqual(idsWith('FAILURE', 'WARNING').toSorted(), failing, printed);
        assert.ok(idsWith('SUCCESS').length > 0, printed);
      }
    });
});

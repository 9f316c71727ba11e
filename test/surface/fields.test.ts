// The manual's lists of fields, compared with the schemas of what the API really gives and takes.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROUTES } from '../../client/routes.js';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { SESSION_CONTRACTS } from '../../client/kernel/access/session-routes.js';
import { approvalSchema } from '../../core/kernel/calls/approvals.js';
import { receiptSchema } from '../../core/investigations/receipts.js';
import { jobStatusSchema } from '../../core/kernel/jobs/jobs.js';
import { logEntrySchema } from '../../core/features.js';
import { webhookSchema } from '../../core/events/webhooks.js';
import { fileInfoSchema } from '../../core/workspace/tree.js';

const read = (page: string) => readFileSync(join(PACKAGE_ROOT, 'docs', 'guides', page), 'utf8');
const namesIn = (text: string) => [...text.matchAll(/`([^`]+)`/g)].flatMap(([, code]) => code.match(/\w+/g) ?? []);
const fieldsOf = (schema) => Object.keys(schema.shape);

/** The cells of the first table after a heading, without its header. */
function tableAfter(page: string, heading: string): string[][] {
  const [table] = /^(\|.*\n)+/m.exec(read(page).split(`${heading}\n`)[1]);
  const rows = table.trim().split('\n').slice(2);
  return rows.map((row) => row.split('|').slice(1, -1));
}

/** The names of a schema's fields, and of the fields inside those. */
function deepFieldsOf(schema): string[] {
  if (schema.shape) return Object.entries(schema.shape).flatMap(([name, inner]) => [name, ...deepFieldsOf(inner)]);
  const { innerType, element, in: input, options = [] } = schema.def;
  return [innerType, element, input, ...options].filter(Boolean).flatMap(deepFieldsOf);
}

describe("the manual's lists of fields", () => {
  it('give each type of log entry exactly the fields that it always has, and those that it may have', () => {
    const documented = tableAfter('jobs.md', '## The log').map(([type, always, sometimes]) => [
      namesIn(type)[0],
      { always: namesIn(always).sort(), sometimes: namesIn(sometimes).sort() },
    ]);
    const real = logEntrySchema.options.map(({ shape: { type, seq: _seq, at: _at, ...fields } }) => {
      const named = (isOptional: boolean) =>
        Object.keys(fields).filter((name) => (fields[name].def.type === 'optional') === isOptional);
      return [type.value, { always: named(false).sort(), sometimes: named(true).sort() }];
    });

    assert.deepEqual(Object.fromEntries(documented), Object.fromEntries(real));
  });

  it("give a job's statuses", () => {
    assert.deepEqual(
      tableAfter('jobs.md', '## Statuses').flatMap(([status]) => namesIn(status)),
      jobStatusSchema.options,
    );
  });

  it('name only fields that each route takes and gives', () => {
    const guides = readdirSync(join(PACKAGE_ROOT, 'docs', 'guides')).filter((name) => name.endsWith('.md'));
    const rows = guides.flatMap((page) => read(page).match(/^\|.*/gm) ?? []).map((row) => row.split('|').slice(1, -1));
    const lists = rows.flatMap(([route, ...cells]) => {
      const [, method, path] = /.*`([A-Z]+) ([^`?]+)/.exec(route) ?? [];
      const found = [...ROUTES, ...SESSION_CONTRACTS].find(
        (each) => each.method === method?.toLowerCase() && each.path === path,
      );
      const known = found && [found.query, found.body, found.response].filter(Boolean).flatMap(deepFieldsOf);
      const objects = cells.join().match(/`\{.*?\}`/g) ?? [];
      const names = namesIn(objects.join()).filter((name) => !['true', 'or'].includes(name));
      return known && names.length > 0 ? { path, wrong: names.filter((name) => !known.includes(name)) } : [];
    });

    assert.ok(lists.length > 1);
    assert.deepEqual(
      lists.filter(({ wrong }) => wrong.length > 0),
      [],
    );
  });

  const firstColumn = (page, heading) => tableAfter(page, heading).flatMap(([field]) => namesIn(field));
  const inSentence = (page, pattern: RegExp) => namesIn(pattern.exec(read(page))[0]);
  for (const [what, names, schema] of [
    ['an approval', () => firstColumn('approvals.md', '## What a person is shown'), approvalSchema],
    ['a file', () => inSentence('workspace.md', /An entry is `.*?`/), fileInfoSchema],
    ['a refusal', () => inSentence('events.md', /Each has `[^.]*/), webhookSchema.shape.refusals.element],
    ['a receipt', () => inSentence('../internals/investigations.md', /the phases `[^.]*/), receiptSchema],
  ] as const) {
    it(`name only fields that ${what} has`, () => {
      assert.ok(names().length > 3);
      assert.deepEqual(
        names().filter((name) => !fieldsOf(schema).includes(name)),
        [],
      );
    });
  }
});

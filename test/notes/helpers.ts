import { notesFor } from '../../activities/notes/feature.js';
import { memoryLint } from '../../agents/index.js';
import { prepareConfig } from '../../core/features.js';
import { uniqueName } from '../support/longwatch.js';
import { sharedServers } from '../support/servers.js';

export function toFiles(notes: Record<string, string>) {
  return Object.entries(notes).map(([path, text]) => ({ path, text }));
}

/** The client of a new user who has these private notes. */
export async function writer(notes: Record<string, string> = {}, timeZone = 'UTC') {
  const { client, db } = await sharedServers();
  const id = uniqueName('u');
  await client.createUser({ id, timeZone });
  await client.as(id).importNotes({ notes: toFiles(notes) });
  return { ...client.as(id), id, timeZone, reader: notesFor({ db }, id) };
}

export async function clearSharedNotes() {
  await (
    await sharedServers()
  ).db`delete from longwatch.note_owners where id = ''`;
}

const stored = (value: unknown) => JSON.parse(JSON.stringify(value ?? null));

/** Calls the lint's own functions as a pass does, on a user's real notes. `answer` stands in for the model. */
export function linter(user, options = {}) {
  const agent = memoryLint(options);
  const lint = {
    state: null,
    hasModel: true,
    context: () => ({
      user,
      notes: user.reader,
      hasModel: lint.hasModel,
      loadState: async () => lint.state,
      jobId: 'job_1',
    }),
    hasWork: () => agent.hasWork(lint.context()),
    async pass(answer: object = {}) {
      const { text, memo } = await agent.prompt(lint.context());
      const given = text === null || (typeof answer === 'function' ? await answer(text) : answer);
      const output = text === null ? null : agent.output.parse({ findings: [], ...given });
      const conclusion = await agent.conclude({ ...lint.context(), output, memo: stored(memo) });
      prepareConfig({ agents: {} }, {}).conclusionSchema.parse(conclusion);
      lint.state = stored(conclusion.state);
      return { ...conclusion, text, memo, findings: conclusion.output.findings };
    },
  };
  return lint;
}

/** Findings as `path:line kind`. */
export function brief(findings) {
  return findings.map(({ path, line, kind }) => `${path}${line ? `:${line}` : ''} ${kind}`);
}

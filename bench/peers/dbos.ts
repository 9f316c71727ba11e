import { DBOS } from '@dbos-inc/dbos-sdk';
import { compete, counted, servers, toolFor } from './contender.js';
import { ANSWER, nextPage, readPage } from './script.js';

const run = counted(readPage);

const work = DBOS.registerWorkflow(
  async (turns: number) => {
    const messages = [String(turns)];
    for (;;) {
      const page = await DBOS.runStep(async () => nextPage(messages[0] ?? '', messages.at(-1)), { name: 'model' });
      if (!page) return ANSWER;
      messages.push(await DBOS.runStep(async () => run(page), { name: toolFor(page) }));
    }
  },
  { name: 'work' },
);

DBOS.setConfig({ name: 'bench', systemDatabaseUrl: servers.databaseUrl, logLevel: 'error' });
await DBOS.launch();

compete(async (turns) => ({ answer: await work(turns) }), ANSWER);

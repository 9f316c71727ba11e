import { randomUUID } from 'node:crypto';
import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { z } from 'zod';
import { compete, counted, servers, toolFor } from './contender.js';
import { ANSWER, DESCRIPTIONS, nextPage, readPage } from './script.js';

const run = counted(({ page }: { page: number }) => readPage(page));
const tools = Object.entries(DESCRIPTIONS).map(([name, description]) =>
  tool(run, { name, description, schema: z.object({ page: z.number() }) }),
);

function model({ messages }: typeof MessagesAnnotation.State) {
  const page = nextPage(messages[0]?.text ?? '', messages.at(-1)?.text);
  const calls = page ? [{ id: `call_${page}`, name: toolFor(page), args: { page } }] : [];
  return { messages: [new AIMessage({ content: page ? '' : ANSWER, tool_calls: calls })] };
}

const checkpointer = PostgresSaver.fromConnString(servers.databaseUrl);
await checkpointer.setup();
const graph = new StateGraph(MessagesAnnotation)
  .addNode('model', model)
  .addNode('tools', new ToolNode(tools))
  .addEdge(START, 'model')
  .addConditionalEdges('model', toolsCondition, ['tools', END])
  .addEdge('tools', 'model')
  .compile({ checkpointer });

compete(async (turns) => {
  const { messages } = await graph.invoke(
    { messages: [new HumanMessage(String(turns))] },
    { configurable: { thread_id: randomUUID() }, durability: 'sync', recursionLimit: 2 * turns + 10 },
  );
  return { answer: messages.at(-1)?.text };
}, ANSWER);

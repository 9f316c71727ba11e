// Runs an agent of the OpenAI Agents SDK under Longwatch. Copy this file into your project, and change it to suit.
import { run, RunState, type Agent, type AgentInputItem, type FunctionTool } from '@openai/agents';
import { defineHarness, type Harness, type HarnessHost } from 'longwatch';

interface Saved {
  history: AgentInputItem[];
  /** The job and the prompt that the next two are about. */
  about?: string;
  /** The SDK's state after the model's last reply. */
  runState?: string;
  answer?: unknown;
}

/** Each of the agent's function tools, such as `refund`, is gated as `harness_refund`. Those in `reads` need no approval. */
export function openAiHarness(agent: Agent, { reads = [] as string[] } = {}): Harness {
  const functions = agent.tools.filter((each) => each.type === 'function');
  if (functions.length < agent.tools.length || agent.handoffs.length > 0 || agent.mcpServers.length > 0)
    throw new Error(`${agent.name} has handoffs, MCP servers or built-in tools, which this adapter would not gate.`);

  return defineHarness({
    capabilities: ['cancel', 'pause_resume', 'inject_message', 'update_budget', 'respond_to_approval'],
    ownTools: Object.fromEntries(
      functions.map(({ name, description }) => [
        `harness_${name}`,
        { description, effect: reads.includes(name) ? 'read' : 'write' },
      ]),
    ),
    async run(host) {
      let saved = (host.state ?? { history: [] }) as Saved;
      const about = `${host.jobId} ${host.prompt}`;
      // An earlier run on this prompt may have ended before it saved anything.
      if (!host.isResumed || saved.about !== about)
        await host.save((saved = { about, history: withPrompt(host, saved.history) }));
      if (saved.answer !== undefined) return saved.answer;
      const gated = agent.clone({ tools: gatedTools(host, functions) });
      let input = saved.runState ? await RunState.fromString(gated, saved.runState) : saved.history;

      // Each round makes the calls of the last reply, asks the model once, and stops before the calls of the new reply.
      for (;;) {
        if (input instanceof RunState) for (const call of input.getInterruptions()) input.approve(call);
        const result = await run(gated, input, { stream: true, signal: host.signal, maxTurns: null });
        let text = '';
        for await (const piece of result.toTextStream()) {
          host.stream(piece);
          text += piece;
        }
        await result.completed;
        host.signal.throwIfAborted();
        const isDone = result.interruptions.length === 0;
        const answer = isDone ? result.finalOutput : undefined;
        const usage = result.rawResponses.at(-1)?.usage;
        // All at once, so that a stop between them cannot leave a saved reply uncharged.
        await Promise.all([
          host.save({ about, history: result.history, runState: result.state.toString(), answer }),
          host.say(text),
          host.report({ tokens: usage && usage.inputTokens + usage.outputTokens }),
        ]);
        if (isDone) return answer;
        input = result.state;
      }
    },
  });
}

/** After an interrupt, the model is told of the calls whose results it never got, so that it does not repeat them. */
function withPrompt({ prompt, earlierCalls }: HarnessHost, history: AgentInputItem[]): AgentInputItem[] {
  const told = earlierCalls.map((call) => `Before this message, you made a call: ${JSON.stringify(call)}`);
  return [...history, { role: 'user', content: [...told, prompt].join('\n\n') }];
}

/** The SDK agent's own functions, and the Longwatch agent's tools. */
function gatedTools(host: HarnessHost, functions: FunctionTool[]): FunctionTool[] {
  const yes = () => Promise.resolve(true);
  const offered = host.tools.map(({ name, description, inputSchema }) => {
    const parameters = inputSchema as FunctionTool['parameters'];
    return { type: 'function' as const, name, description, parameters, strict: false, isEnabled: yes };
  });
  return [...functions, ...offered].map((tool) => ({
    ...tool,
    // This only makes the SDK stop where its state can be saved. Longwatch's gate decides about the call.
    needsApproval: yes,
    async invoke(context, input, details) {
      const key = details?.toolCall?.callId;
      const run = 'invoke' in tool ? () => tool.invoke(context, input, details) : undefined;
      return (await host.call(run ? `harness_${tool.name}` : tool.name, JSON.parse(input), { key, run })).text;
    },
  }));
}

// A harness that follows the same scripts as the scripted model. It is part of the workers' config.
import type { Harness, HarnessHost } from 'longwatch';
import type { Args, Ledger } from './ledger.js';
import { HARNESS_TOOL, type Script, type Step } from './plan.js';
import { ADDED_TOOL, CHANGED_TOOL } from './versions.js';

/** Does what a gated write does, under this idempotency key. */
type Write = (args: Args & { config: 1 }, key: string) => Promise<unknown>;

/** What it saves. */
interface Progress {
  turn: number;
  heard: string[];
}

export function scriptedHarness(ledger: Ledger, write: Write): Harness {
  async function makeCall(host: HarnessHost, step: Step, key: string | undefined): Promise<void> {
    if (step.tool === 'delegate') {
      await host.call(step.tool, step.args, { key });
      return;
    }
    const args = { ...step.args, config: 1 as const };
    // It runs a tool of its own in place of those that a deploy changes.
    const { status, text } = await (step.tool === ADDED_TOOL || step.tool === CHANGED_TOOL
      ? host.call(HARNESS_TOOL, args, { key, run: () => write(args, args.op) })
      : host.call(step.tool, args, { key }));
    if (step.tool === 'look') return;
    const result = status === 'ok' ? 'done' : text.startsWith('Not run') ? 'not_run' : 'unknown';
    ledger.write({ type: 'told', op: args.op, result });
  }

  return {
    capabilities: ['inject_message', 'cancel', 'pause_resume', 'update_budget', 'respond_to_approval'],
    // Some answers come within it, and some after.
    hold: '1s',
    ownTools: { [HARNESS_TOOL]: { description: 'Has an effect' } },
    async run(host) {
      const progress = (host.state ?? { turn: 0, heard: [] }) as Progress;
      const record = (message: string) =>
        ledger.write({ type: 'heard', message, times: 1 + progress.heard.filter((each) => each === message).length });
      host.on('inject_message', ({ text }) => {
        record(text);
        progress.heard.push(text);
      });
      // Messages that come before the first run, or after the answer, are in the prompt.
      const parts = host.prompt.split('\n\n');
      for (const part of parts) if (part.startsWith('say-')) record(part);
      if (!parts[0]?.startsWith('{')) return 'Noted.';

      const { name, turns } = JSON.parse(parts[0]) as Script;
      for (const steps of turns.slice(progress.turn)) {
        await host.report({ tokens: 1 });
        // Every other turn has no keys, so that both ways of finding an earlier call are used.
        const keyOf = (at: number) => (progress.turn % 2 === 0 ? `${progress.turn}.${at}` : undefined);
        await Promise.all(steps.map((step, at) => makeCall(host, step, keyOf(at))));
        progress.turn++;
        await host.save(progress);
      }
      return name;
    },
  };
}

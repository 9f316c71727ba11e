// The names that a short sample in the manual uses without saying where they come from.
import type * as Longwatch from 'longwatch';
import type * as Zod from 'zod';
import type * as Yours from './your-code.js';

declare global {
  const defineAgent: typeof Longwatch.defineAgent;
  const defineConfig: typeof Longwatch.defineConfig;
  const defineTool: typeof Longwatch.defineTool;
  const z: typeof Zod.z;

  const agents: Record<string, Longwatch.Agent>;
  const support: Longwatch.Agent;
  const client: Longwatch.Client;
  const tools: Record<string, Longwatch.Tool>;
  const lookup: Longwatch.Tool, refund: Longwatch.Tool, search: Longwatch.Tool;
  const instructions: string, secret: string, rawBody: string;
  const headers: Record<string, string>;
  const tickets: typeof Yours.tickets;
  const fraud: { isClear(user: string, args: unknown): Promise<boolean> };
}

import { z } from 'zod';

export const workerConfigSchema = z.object({
  id: z.string().describe('The same for workers whose configs have the same fingerprint'),
  installation: z.string().describe("The config's name"),
  isPublished: z.boolean().describe('The API shows its policy, and its version of each of its agents'),
  agents: z.array(z.string()),
  differences: z.array(z.string()).describe('Where it differs from the published config, such as agents.support.tools'),
  workers: z.array(
    z.object({
      id: z.string().describe('Process id, host name and a random part. Also its identity in Temporal'),
      startedAt: z.iso.datetime(),
      seenAt: z.iso.datetime().describe('When it last reported itself'),
    }),
  ),
});

/** A config that live workers are running. */
export type WorkerConfig = z.infer<typeof workerConfigSchema>;

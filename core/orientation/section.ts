import { z } from 'zod';
import { fields, template } from '../kernel/agents/config-fields.js';
import type { ConfigSection } from '../kernel/agents/config-section.js';
import { ORIENTATION_MODES } from './orientation.js';
import { FRAME_PLACEHOLDERS, type OrientationFrames } from './prompt.js';
import { STEERING_TOOLS } from './self-steering.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /**
     * Gives the agent the tools `orientation_current`, `orientation_stage` and `orientation_adopt`. It may orient its own
     * job, ask its user to orient their later jobs, and offer the admins a text for everyone's.
     * @default false
     */
    selfSteering?: boolean;
    /**
     * By mode, the template in which the model is sent an orientation. It must have `{{text}}`, and may have `{{author}}`
     * and `{{scope}}`.
     * @default the built-in frames
     */
    orientationFrames?: OrientationFrames;
  }
}

const frames = Object.fromEntries(ORIENTATION_MODES.map((mode) => [mode, template(FRAME_PLACEHOLDERS)]));

export const section: ConfigSection = {
  agent: {
    fields: {
      askUser: {
        selfSteering: z.boolean().optional(),
        orientationFrames: fields(frames, "templates by mode, such as { repair: 'Do this: {{text}}' }").optional(),
      },
    },
    toolNames: ({ definition }) => (definition.selfSteering ? Object.values(STEERING_TOOLS) : []),
  },
};

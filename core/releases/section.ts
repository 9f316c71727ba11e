import type { ConfigSection } from '../kernel/agents/config-section.js';
import { configuredRelease, releaseFields, type Skills } from './config.js';
import type { Release } from './releases.js';
import { LOAD_SKILL } from './skills.js';

declare module '../kernel/agents/definitions.js' {
  interface Agent {
    /**
     * Texts with `{{placeholders}}`, for `ctx.render`. The names `start`, `events` and `summary` replace built-in texts.
     * @default none
     */
    templates?: Record<string, string>;
    /**
     * Folders with a `SKILL.md`, relative to the config. The prompt lists the skills, and the model reads one on demand.
     * @default none
     */
    skills?: Skills;
    /**
     * A folder that `longwatch releases export` wrote, to use in place of `instructions`, `templates` and `skills`.
     * @default none
     */
    release?: string;
  }
}

declare module '../kernel/agents/config.js' {
  interface ReadyAgent {
    /** The release that the config gives it. A job uses the one that it pinned. */
    release: Release;
  }
}

declare module '../kernel/agents/contexts.js' {
  interface JobContext {
    /** Fills in one of the templates of the job's release with these values. */
    render(template: string, values?: Record<string, unknown>): string;
  }
}

export const section: ConfigSection = {
  agent: {
    fields: { instructions: releaseFields },
    prepare: (definition, { path }) => ({ release: configuredRelease(definition, path) }),
    toolNames: ({ release }) => (release.skills.size > 0 ? [LOAD_SKILL] : []),
  },
};

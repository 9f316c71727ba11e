// Adds the live orientation revisions to a prompt.
import { fillTemplate, placeholdersIn } from '../kernel/base/templates.js';
import type { LiveOrientation } from './orientation.js';

/** By mode, the template in which a model is sent an orientation. */
export type OrientationFrames = Partial<Record<LiveOrientation['mode'], string>>;

export const FRAME_PLACEHOLDERS = { required: ['text'], optional: ['author', 'scope'] };

const builtInFrame = (purpose: string) =>
  `{{author}} wrote this orientation for {{scope}}. It ${purpose}. It adds to your instructions, which still hold, and needs no reply.\n\n{{text}}`;

const BUILT_IN_FRAMES: Required<OrientationFrames> = {
  form: builtInFrame('sets out an approach'),
  situate: builtInFrame('describes the present situation'),
  elaborate: builtInFrame('adds detail'),
  repair: builtInFrame('corrects something that went wrong'),
};

const APPLIES_TO = { agent: 'all your work', user: 'your work for this user', job: 'this job' };

function frame({ scope, mode, text, authorJob }: LiveOrientation, frames: OrientationFrames): string {
  const template = frames[mode] ?? BUILT_IN_FRAMES[mode];
  // No frame may let an agent's words pass for a person's.
  const byline = authorJob && !placeholdersIn(template).includes('author') ? 'An agent wrote this orientation.\n' : '';
  const framed = fillTemplate(byline + template, {
    author: authorJob ? 'An agent' : 'A person',
    scope: APPLIES_TO[scope.kind],
    // Escaped so that the text cannot close its tag and open another with a wider scope.
    text: text.replace(/<(?=[\s/]*orientation)/gi, '&lt;'),
  });
  return `<orientation scope="${scope.kind}" mode="${mode}">\n${framed}\n</orientation>`;
}

/** The system prompt, and the text that is to follow the latest message. Each placement keeps the order of `live`. */
export function orient(
  instructions: string,
  live: LiveOrientation[],
  frames: OrientationFrames = {},
): { instructions: string; closing: string } {
  const at = (placement: LiveOrientation['placement']) =>
    live.filter((each) => each.placement === placement).map((each) => frame(each, frames));
  return {
    instructions: [...at('before_instructions'), instructions, ...at('after_instructions')].join('\n\n'),
    closing: at('end_of_request').join('\n\n'),
  };
}

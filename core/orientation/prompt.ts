// Adds the live orientation revisions to a prompt.
import type { LiveOrientation } from './orientation.js';

const APPLIES_TO = { agent: 'all your work', user: 'your work for this user', job: 'this job' };

const PURPOSE = {
  form: 'sets out an approach',
  situate: 'describes the present situation',
  elaborate: 'adds detail',
  repair: 'corrects something that went wrong',
};

function frame({ scope, mode, text, isByJob }: LiveOrientation): string {
  const origin = isByJob ? 'An agent wrote this orientation' : 'A person wrote this orientation';
  return [
    `<orientation scope="${scope.kind}" mode="${mode}">`,
    `${origin} for ${APPLIES_TO[scope.kind]}. It ${PURPOSE[mode]}. It adds to your instructions, which still hold, and needs no reply.`,
    '',
    // Escaped so that the text cannot close its tag and open another with a wider scope.
    text.replace(/<(?=[\s/]*orientation)/gi, '&lt;'),
    '</orientation>',
  ].join('\n');
}

/** The system prompt, and the text that is to follow the latest message. Each placement keeps the order of `live`. */
export function orient(instructions: string, live: LiveOrientation[]): { instructions: string; closing: string } {
  const at = (placement: LiveOrientation['placement']) =>
    live.filter((each) => each.placement === placement).map(frame);
  return {
    instructions: [...at('before_instructions'), instructions, ...at('after_instructions')].join('\n\n'),
    closing: at('end_of_request').join('\n\n'),
  };
}

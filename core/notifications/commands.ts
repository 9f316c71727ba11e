// Longwatch's messages name commands, and stored ones cannot change. This rewords them for people who use the console.
import { capitalize } from '../kernel/base/text.js';

interface Page {
  command: RegExp;
  name: string;
  isForAdmins?: true;
  /** What to do there, if the sentence leaves that to the command. */
  action?: string;
}

/** The pages that do what a command does. The first match counts. */
const PAGES: Page[] = [
  { command: /^(approvals|approve|deny|answer)\b/, name: "the console's Inbox page" },
  { command: /^(retry|show|files)\b/, name: "the job's page" },
  { command: /^run\b/, name: "the agent's page" },
  { command: /^agents enable\b/, name: "the agent's page", isForAdmins: true, action: 'enable it' },
  { command: /^agents disable\b/, name: "the agent's page", isForAdmins: true, action: 'disable it' },
  { command: /^jobs\b/, name: 'the Jobs page' },
  { command: /^events retry\b/, name: "an event's own page" },
  { command: /^events(?! add)\b/, name: 'the Events page' },
  { command: /^webhooks\b/, name: 'the Webhooks page' },
  { command: /^cases\b/, name: 'the Maintenance page' },
  { command: /^orientation\b/, name: 'the Orientation page' },
  { command: /^releases\b/, name: 'the Releases page', isForAdmins: true },
  { command: /^channels\b/, name: 'the Channels page' },
  { command: /^tokens\b/, name: 'the Tokens page' },
  { command: /^rules\b/, name: 'the Standing rules page' },
  { command: /^users (add|set|enable)\b/, name: 'the Users page', isForAdmins: true },
];

/** A command is in backticks, perhaps after a word that tells the reader to use it, or on lines of its own after a colon. */
const COMMAND = /(?:\b(with|use|run) )?`(?:npx )?longwatch ([^`]*)`|:\nnpx longwatch (.*)(?:\nnpx longwatch .*)*/gi;
const ASK_AN_ADMIN = 'Ask an admin for help. ';

/**
 * Names a page instead of a command where one does the same. Only admins are told to use the other commands.
 * A sentence that merely quotes one, as a tool's error may, stays as it is.
 */
export function withoutCommands(message: string, isAdmin: boolean): string {
  if (!message.includes('longwatch ')) return message;
  const sentences = message.split(/(?<=[.!?] |\n)(?!npx longwatch )/).map((each) => rewordSentence(each, isAdmin));
  return sentences
    .filter((each, at) => each !== ASK_AN_ADMIN || sentences.indexOf(each) === at)
    .join('')
    .trim();
}

function rewordSentence(sentence: string, isAdmin: boolean): string {
  let replacement: string | undefined;
  const reworded = sentence.replace(
    COMMAND,
    (whole, verb: string | undefined, inline: string | undefined, block: string | undefined, at: number) => {
      const page = PAGES.find(({ command }) => command.test(inline ?? block ?? ''));
      if (page && (isAdmin || !page.isForAdmins)) {
        const words = block ? afterColon(page, sentence) : inPlaceOf(verb?.toLowerCase(), page);
        return at === 0 ? capitalize(words) : words;
      }
      if (!isAdmin && (verb ?? block)) replacement = ASK_AN_ADMIN;
      else if (!isAdmin && at === 0) replacement = '';
      return whole;
    },
  );
  return replacement ?? reworded;
}

function afterColon({ name }: Page, sentence: string): string {
  return sentence.startsWith('To ') ? `, go to ${name}.` : ` on ${name}.`;
}

function inPlaceOf(verb: string | undefined, { name, action }: Page): string {
  if (!verb) return name;
  if (verb === 'with') return `on ${name}`;
  return action ? `${action} on ${name}` : `go to ${name}`;
}

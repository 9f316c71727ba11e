// Longwatch's messages name commands, and stored ones cannot change. This rewords them for people who use the console.

/** Where the console does what a command does. The first match counts. */
const PLACES: [command: RegExp, place: string, needs?: 'admin'][] = [
  [/^(approvals|approve|deny|answer)\b/, "in the console's Inbox"],
  [/^(retry|show|files)\b/, "on the job's page"],
  [/^run\b/, "on the agent's page"],
  [/^agents (enable|disable)\b/, "on the agent's page", 'admin'],
  [/^jobs\b/, 'on the Jobs page'],
  [/^events(?! add)\b/, 'on the Events page'],
  [/^webhooks\b/, 'under Events, Webhooks'],
  [/^cases\b/, 'under Maintenance'],
  [/^orientation\b/, 'under Maintenance, Orientation'],
  [/^releases\b/, 'under Maintenance, Releases', 'admin'],
  [/^channels\b/, 'under Settings, Channels'],
  [/^tokens\b/, 'under Settings, Tokens'],
  [/^rules\b/, 'under Settings, Standing rules'],
  [/^users\b/, 'under Settings, Users', 'admin'],
];

/** A command is in backticks, or on lines of its own after a colon. */
const COMMAND = /(?:`(?:npx )?|:\nnpx )longwatch ([^`\n]*)/;
const ASK_AN_ADMIN = 'Ask an admin for help. ';

/** Points to a page instead of a command where one does the same. Only admins are shown the other commands. */
export function withoutCommands(message: string, isAdmin: boolean): string {
  if (!COMMAND.test(message)) return message;
  const sentences = message.split(/(?<=[.!?] |\n)(?!npx longwatch )/).map((each) => rewordSentence(each, isAdmin));
  return sentences
    .filter((each, at) => each !== ASK_AN_ADMIN || sentences.indexOf(each) === at)
    .join('')
    .trim();
}

function rewordSentence(sentence: string, isAdmin: boolean): string {
  const command = COMMAND.exec(sentence)?.[1];
  if (command === undefined) return sentence;
  const [, place, needs] = PLACES.find(([pattern]) => pattern.test(command)) ?? [];
  if (!place || (needs && !isAdmin)) {
    if (isAdmin) return sentence;
    return sentence.startsWith('`') ? '' : ASK_AN_ADMIN;
  }
  const reworded = sentence
    .replace(/\bwith `longwatch [^`]*`/g, place)
    .replace(
      /\b(use|run) `longwatch [^`]*`/gi,
      (_, verb: string) => `${/^[UR]/.test(verb) ? 'Do' : 'do'} that ${place}`,
    )
    .replace(/:(\nnpx longwatch .*)+/, `, look ${place}.`);
  return COMMAND.test(reworded) ? `There is more ${place}.${/\s*$/.exec(sentence)?.[0]}` : reworded;
}

import { z } from 'zod';
import { LIMITS } from '../base/limits.js';
import { shorten } from '../base/text.js';

export const ASK_USER = 'ask_user';

const text = (max: number) => z.string().max(max).regex(/\S/, 'must not be empty');
const fold = (choice: string) => choice.trim().normalize('NFC').toLowerCase();
const isDistinct = (items: string[]) => new Set(items.map(fold)).size === items.length;

const questionSchema = z
  .object({
    id: z
      .string()
      .regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'must be up to 64 letters, digits, _ or -')
      .describe('A short name, under which the answer comes back'),
    text: text(2000).describe('The question, with all that the person needs to answer it'),
    choices: z
      .array(text(200))
      .min(2)
      .max(12)
      .refine(isDistinct, 'must all differ')
      .optional()
      .describe('Leave out for an answer in free text'),
    multiple: z.boolean().optional().describe('More than one choice may be picked'),
  })
  .refine(({ choices, multiple }) => choices || !multiple, 'multiple needs choices');
export type Question = z.infer<typeof questionSchema>;

export const questionsSchema = z.object({
  questions: z
    .array(questionSchema)
    .min(1)
    .max(4)
    .refine((questions) => isDistinct(questions.map(({ id }) => id)), 'must each have an id of their own'),
});

export const answersSchema = z.record(
  z.string(),
  z.union([z.string(), z.array(z.string())], 'must be text or a list of choices'),
);
export type Answers = z.infer<typeof answersSchema>;

/** The questions in the arguments of an `ask_user` call. */
export function questionsOf(args: unknown): Question[] {
  return questionsSchema.safeParse(args).data?.questions ?? [];
}

/** Validates answers. Each choice gets its original spelling, and is in a list only if several may be picked. */
export function checkAnswers(questions: Question[], given: Answers = {}): { answers: Answers } | { problem: string } {
  const ids = questions.map(({ id }) => id);
  const stray = Object.keys(given).find((id) => !ids.includes(id));
  if (stray !== undefined)
    return { problem: `there is no question ${shorten(stray, 100)}. The ids are ${ids.join(', ')}` };

  const answers: Answers = {};
  for (const question of questions) {
    const checked = checkAnswer(question, Object.hasOwn(given, question.id) ? given[question.id] : undefined);
    if ('problem' in checked) return { problem: `${question.id} ${checked.problem}` };
    answers[question.id] = checked.answer;
  }
  return { answers };
}

function checkAnswer(
  { choices, multiple }: Question,
  given: Answers[string] = [],
): { answer: Answers[string] } | { problem: string } {
  const items = [given].flat().filter((item) => item.trim());
  const [first] = items;
  if (first === undefined) return { problem: 'needs an answer' };
  if (items.length > 1 && !multiple) return { problem: 'takes one answer' };
  if (!choices && first.length > LIMITS.answerChars)
    return { problem: `takes at most ${LIMITS.answerChars} characters` };
  if (!choices) return { answer: first };

  const wanted = new Set(items.map(fold));
  const picked = choices.filter((choice) => wanted.has(fold(choice)));
  if (picked.length < wanted.size) return { problem: `must be from ${JSON.stringify(choices)}` };
  return { answer: multiple ? picked : picked.join('') };
}

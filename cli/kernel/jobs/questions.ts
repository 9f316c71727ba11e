import { invalidRequest } from '../../../core/kernel/base/errors.js';
import type { Approval } from '../../../core/kernel/calls/approvals.js';
import { checkAnswers, questionsOf, type Answers, type Question } from '../../../core/kernel/calls/questions.js';
import { visible } from '../../../core/kernel/base/text.js';

/** A choice may be given by its position, unless that number is itself one of the choices. */
function readChoice({ choices = [] }: Question, typed: string): string {
  return (/^\d+$/.test(typed) && !choices.includes(typed) && choices[Number(typed) - 1]) || typed;
}

/** Parses arguments such as `colour=red`. With one question, the `id=` may be left out. */
export function answersFromWords(approval: Approval, words: string[]): Answers {
  const questions = questionsOf(approval.args);
  const given = new Map<string, string[]>();
  for (const word of words) {
    const named = questions.find(({ id }) => word.startsWith(`${id}=`));
    const question = named ?? (questions.length === 1 ? questions[0] : undefined);
    if (!question) {
      const example = questions.map(({ id }) => `${id}=…`).join(' ');
      throw invalidRequest(`say which question each answer is for. Write it like ${example}`);
    }
    const typed = named ? word.slice(named.id.length + 1) : word;
    given.set(question.id, [...(given.get(question.id) ?? []), readChoice(question, typed)]);
  }
  return Object.fromEntries([...given].map(([id, items]) => [id, items.length === 1 ? items.join('') : items]));
}

/** Asks each question until its answer fits. Undefined if the person leaves one empty. */
export async function answersFromTerminal(
  approval: Approval,
  ask: (prompt: string) => Promise<string>,
): Promise<Answers | undefined> {
  const answers: Answers = {};
  for (const question of questionsOf(approval.args)) {
    const hint = question.multiple ? ' (numbers, with spaces between)' : question.choices ? ' (a number)' : '';
    for (let problem = ''; ;) {
      const typed = await ask(`${problem}${question.id}${hint}: `);
      if (!typed) return undefined;
      const items = question.multiple && /^[\d\s,]+$/.test(typed) ? typed.split(/[\s,]+/) : [typed];
      const checked = checkAnswers([question], { [question.id]: items.map((item) => readChoice(question, item)) });
      if ('answers' in checked) {
        Object.assign(answers, checked.answers);
        break;
      }
      problem = `${visible(checked.problem)}.\n`;
    }
  }
  return answers;
}

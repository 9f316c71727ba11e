import { useId, useState, type ReactNode } from 'react';
import type { Approval } from '../../core/kernel/calls/approvals.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import type { Question } from '../../core/kernel/calls/questions.js';
import { Button, Choice, Form, TextAreaField } from '../ui/controls.js';
import { Text } from '../ui/text.js';
import { useUnsaved } from '../ui/unsaved.js';
import type { AnswerProps } from './answer.js';

export function questionsIn({ args }: Approval): Question[] {
  return Array.isArray(args?.questions) ? (args.questions as Question[]) : [];
}

export function QuestionForm({ approval, isBusy, isSent, onAnswer, children }: AnswerProps & { children: ReactNode }) {
  const [answers, setAnswers] = useState(new Map<string, string | string[]>());
  useUnsaved(`your answer to ${approval.agent}`, !isSent && [...answers.values()].some(({ length }) => length > 0));
  return (
    <Form onSubmit={() => onAnswer({ decision: 'approve', answers: Object.fromEntries(answers) })}>
      {questionsIn(approval).map((question) => (
        <QuestionField
          key={question.id}
          question={question}
          answer={answers.get(question.id)}
          onChange={(answer) => setAnswers(new Map(answers).set(question.id, answer))}
        />
      ))}
      <div className="row answers">
        <Button type="submit" look="primary" data-key="a" disabled={isBusy}>
          Answer
        </Button>
        {children}
      </div>
    </Form>
  );
}

interface AskedProps {
  question: Question;
  answer: string | string[] | undefined;
  onChange: (answer: string | string[]) => void;
}

function QuestionField({ question: { text, choices, multiple }, answer = [], onChange }: AskedProps) {
  const name = useId();
  const picked = [answer].flat();
  const label = (
    <Text className="question" exact>
      {text}
    </Text>
  );
  if (!choices)
    return (
      <TextAreaField
        label={label}
        rows={2}
        required
        maxLength={LIMITS.answerChars}
        value={picked[0] ?? ''}
        onChange={onChange}
      />
    );
  return (
    <fieldset>
      <legend>
        {label} {multiple && <span className="muted small">One or more</span>}
      </legend>
      {choices.map((choice) => (
        <Choice
          key={choice}
          type={multiple ? 'checkbox' : 'radio'}
          name={name}
          required={picked.length === 0}
          checked={picked.includes(choice)}
          onChange={({ target }) =>
            onChange(
              multiple ? choices.filter((each) => (each === choice ? target.checked : picked.includes(each))) : choice,
            )
          }
        >
          <Text exact>{choice}</Text>
        </Choice>
      ))}
    </fieldset>
  );
}

// Why an investigation's job failed, and what to do about it.

export interface Failure {
  why: string;
  toDo: string;
}

const BY_CODE: Record<string, Failure | undefined> = {
  budget_spent: {
    why: 'it stopped because it ran out of budget',
    toDo: 'have its budget raised, then retry the job',
  },
  parent_budget_spent: {
    why: 'it stopped because the job that called it ran out of budget',
    toDo: 'have the budget of the job that called it raised, then retry that job',
  },
  daily_budget_spent: {
    why: 'it stopped because a daily spending limit was reached',
    toDo: 'retry the job once the limit has reset at midnight UTC, or an admin has raised it',
  },
  user_disabled: {
    why: 'it stopped because an admin disabled the user that it ran for',
    toDo: 'retry the job once that user is enabled, if you still want an answer',
  },
};

const OTHER: Failure = {
  why: 'an error stopped it before the end',
  toDo: 'have someone correct the cause of the error, then retry the job',
};

export function failureOf(code = ''): Failure {
  return BY_CODE[code] ?? OTHER;
}

import { z } from 'zod';
import { LongwatchError } from './errors.js';

/** An object whose error for a misspelt field lists the right ones. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape, what: string) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `has no field ${issue.keys.join(' or ')}; its fields are ${Object.keys(shape).join(', ')}`
        : `must be ${what}`,
  });
}

export const fn = (what: string) => z.custom((value) => typeof value === 'function', `must be a function that ${what}`);

export function wrong(path: string, problem: string): LongwatchError {
  return new LongwatchError('config_invalid', `${path}: ${problem}`);
}

import type { Release } from '../releases/releases.js';
import { render } from '../releases/templates.js';
import type { CheckCase } from './cases.js';

/** A case's first message. A template is taken from the first of `releases` that has it. */
export function renderPrompt({ prompt }: CheckCase, releases: Release[]): string {
  return typeof prompt === 'string' ? prompt : render(releases, prompt.template, prompt.values);
}

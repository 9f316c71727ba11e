import { cleanText, shorten } from '../base/text.js';

const EXCERPT_CHARS = 200;

/** The start of a prompt or a message, on one line. It fits a `text` column. */
export function excerptOf(text: string): string {
  return shorten(cleanText(text).replace(/\s+/g, ' ').trim(), EXCERPT_CHARS);
}

/** Decodes a JSON string that may be cut off anywhere. `json` begins after the opening quote. */
export function decodeStringStart(json: string): string {
  const [whole] = /^(?:[^"\\]|\\u[\da-f]{4}|\\[^u])*/i.exec(json) ?? [''];
  return JSON.parse(`"${whole}"`) as string;
}

// A job that has read other people's words is marked with their sources, such as `read_email`. Sources are only ever added.
import { z } from 'zod';
import { LIMITS } from '../base/limits.js';

export const sourcesSchema = z.array(z.string());

/** Stands for the sources that are over the limit. */
const OTHERS = 'other sources';

/** The sources of both lists, each once, in the order in which they were first read. */
export function mergeSources(known: string[], added: string[]): string[] {
  const all = [...new Set([...known, ...added])];
  return all.length > LIMITS.untrustedSources ? [...new Set([...all.slice(0, LIMITS.untrustedSources), OTHERS])] : all;
}

export function hasAllSources(known: string[], added: string[]): boolean {
  return mergeSources(known, added).length === known.length;
}

/**
 * Names sources whose content was stored by one job and read by another: `read_email (through a note)`. Only the last
 * store is named, so that the list does not grow as content is passed on.
 */
export function readThrough(store: string, sources: string[]): string[] {
  return sources.map((source) => `${source.replace(/ \(through [^()]*\)$/, '')} (through ${store})`);
}

import { ONE } from './fixed-point.js';

/** How often an action was useless for a subject, as of the time `at`. In millionths, because it decays. */
export interface Experience {
  strikes: number;
  at: number;
}

export interface ExperienceSettings {
  after: number;
  halfLifeMs: number;
}

export interface Lesson {
  action: string;
  wasUseful: boolean;
}

/** The count halves with each half-life, and falls linearly within one. */
export function strikesAt({ strikes, at }: Experience, { halfLifeMs }: ExperienceSettings, now: number): number {
  const elapsed = Math.max(0, now - at);
  const halved = BigInt(strikes) >> BigInt(Math.min(64, Math.floor(elapsed / halfLifeMs)));
  return Number(halved - (halved * BigInt(elapsed % halfLifeMs)) / BigInt(2 * halfLifeMs));
}

/** Rounds to whole strikes. Otherwise three strikes within a minute would have decayed to just under three. */
export function isSuppressed(experience: Experience | undefined, memory: ExperienceSettings, now: number): boolean {
  return experience !== undefined && strikesAt(experience, memory, now) >= memory.after * ONE - ONE / 2;
}

/** A useless run adds a strike, and a useful run resets the count. */
export function learn(
  past: Experience | undefined,
  memory: ExperienceSettings,
  lesson: Lesson,
  now: number,
): Experience {
  return { strikes: lesson.wasUseful ? 0 : (past ? strikesAt(past, memory, now) : 0) + ONE, at: now };
}

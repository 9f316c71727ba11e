import { ONE } from './fixed-point.js';

/** How often an action has been useless for a subject, as of a time. In millionths, since it fades. */
export interface Experience {
  strikes: number;
  at: number;
}

export interface Memory {
  after: number;
  halfLifeMs: number;
}

export interface Lesson {
  action: string;
  wasUseful: boolean;
}

/** Halves with each half-life, and falls evenly within one. */
export function strikesAt({ strikes, at }: Experience, { halfLifeMs }: Memory, now: number): number {
  const elapsed = Math.max(0, now - at);
  const halved = BigInt(strikes) >> BigInt(Math.min(64, Math.floor(elapsed / halfLifeMs)));
  return Number(halved - (halved * BigInt(elapsed % halfLifeMs)) / BigInt(2 * halfLifeMs));
}

/** Rounded to whole strikes, or three within a minute would have faded to just under three. */
export function isSuppressed(experience: Experience | undefined, memory: Memory, now: number): boolean {
  return experience !== undefined && strikesAt(experience, memory, now) >= memory.after * ONE - ONE / 2;
}

/** One useful run wipes the slate. */
export function learn(experience: Experience | undefined, memory: Memory, lesson: Lesson, now: number): Experience {
  return { strikes: lesson.wasUseful ? 0 : (experience ? strikesAt(experience, memory, now) : 0) + ONE, at: now };
}

import { useRef } from 'react';

/** An idempotency key for a request. `crypto.randomUUID` is not used, because it needs HTTPS. */
export function newRequestId(): string {
  return `console_${Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

/** Returns the same id while the body is unchanged, so that a double click or a retry is applied only once. */
export function useRequestId(): (body: object) => string {
  const last = useRef<{ text: string; id: string }>(undefined);
  return (body) => {
    const text = JSON.stringify(body);
    if (last.current?.text !== text) last.current = { text, id: newRequestId() };
    return last.current.id;
  };
}

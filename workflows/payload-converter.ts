import { defaultPayloadConverter, type PayloadConverter } from '@temporalio/workflow';

/**
 * The SDK decodes a signal before any handler sees it, and one that it cannot decode fails the workflow task for ever.
 * Here it becomes undefined, which is refused and recorded like any other malformed signal.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (...args) => defaultPayloadConverter.toPayload(...args),
  fromPayload(...args) {
    try {
      return defaultPayloadConverter.fromPayload(...args);
    } catch {
      return undefined as never;
    }
  },
};

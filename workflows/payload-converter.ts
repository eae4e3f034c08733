import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';

/** Stands for a payload that could not be decoded. */
export const GARBLED = Object.freeze({ garbled: true });

/** Temporal's own converter throws on a garbled signal, which would fail the workflow task again and again. */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload(payload);
    } catch {
      return GARBLED as T;
    }
  },
};

import { DefaultFailureConverter } from '@temporalio/common';

/** A failure's message may quote a user. In a payload, it passes through the codec. */
export const failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });

import { DefaultFailureConverter, type FailureConverter } from '@temporalio/common';

const plain = new DefaultFailureConverter();
const encoded = new DefaultFailureConverter({ encodeCommonAttributes: true });
let isEncrypted = (): boolean => false;

export function encodeFailuresWhen(holds: () => boolean): void {
  isEncrypted = holds;
}

/** An activity's error may quote a user. With encryption on, its words go into a payload, and so through the codec. */
export const failureConverter: FailureConverter = {
  errorToFailure: (...given) => (isEncrypted() ? encoded : plain).errorToFailure(...given),
  failureToError: (...given) => plain.failureToError(...given),
};

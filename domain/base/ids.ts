import { customAlphabet } from 'nanoid';

/** A random id of about 103 bits. Letters and digits only, so that it is a valid id and never reads as an option. */
export const newId: () => string = customAlphabet('0123456789abcdefghijklmnopqrstuvwxyz', 20);

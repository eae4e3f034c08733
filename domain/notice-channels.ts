import { z } from 'zod';

export const NoticeKind = z.enum(['request', 'reminder', 'unknown']);
export type NoticeKind = z.infer<typeof NoticeKind>;

const shared = {
  url: z.string().min(1),
  on: z.array(NoticeKind).default(NoticeKind.options).describe('The kinds of notice to send.'),
};

export const NoticeChannel = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('webhook'), secret: z.string().min(1).describe('The signing secret.'), ...shared }),
  z.strictObject({ type: z.literal('slack'), ...shared }),
]);
export type NoticeChannel = z.infer<typeof NoticeChannel>;

import { z } from 'zod';

export const NoticeKind = z.enum(['request', 'reminder', 'unknown']);
export type NoticeKind = z.infer<typeof NoticeKind>;

/** Both settings are secrets, so no message quotes them. One that names a variable is checked once it is filled in. */
const setting = (form: RegExp, problem: string) =>
  z.string().refine((text) => text.includes('${') || form.test(text), problem);

const Secret = setting(
  /^(whsec_)?(?=.)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
  'is not a key in base64, such as "openssl rand -base64 32" prints',
);

const shared = {
  url: setting(/^https?:\/\/\S+$/i, 'is not an http or https URL'),
  on: z.array(NoticeKind).default(NoticeKind.options).describe('The kinds of notice to send.'),
};

export const NoticeChannel = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('webhook'), secret: Secret.describe('The signing secret.'), ...shared }),
  z.strictObject({ type: z.literal('slack'), ...shared }),
]);
export type NoticeChannel = z.infer<typeof NoticeChannel>;

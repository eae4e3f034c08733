import { ApplicationFailure } from '@temporalio/activity';
import { Webhook } from 'standardwebhooks';
import { messageOf } from '../domain/fault.js';
import { hashOf } from '../domain/hash.js';
import { NoticeChannel, type NoticeKind } from '../domain/notice-channels.js';
import type { Notice } from '../domain/notices.js';
import type { Action } from '../domain/records.js';
import { validate } from '../domain/validate.js';
import { gatewayUrl, inboxLink } from '../home/enrolment.js';
import { readInstallation } from '../home/installation.js';
import { fillIn } from '../home/settings.js';
import { readSetup, type Engine, type Frame } from './engine.js';
import { exchange } from './executors/http-exchange.js';
import { messageFor, slackMessage, type Message } from './notice-messages.js';

const DELIVERY_MS = 15_000;

interface Letter {
  id: string;
  kind: NoticeKind;
  message: Message;
}

/** Sends a notice to each channel that wants it and does not have it yet. Throws, to be run again, if any failed. */
export async function notify(
  engine: Engine,
  { requirement }: Frame,
  { action, notice }: { action: Action; notice: Notice },
): Promise<true> {
  const { home, ledger } = engine;
  const { config, redact } = readSetup(engine);
  const { ref } = action.origin;
  const gateway = gatewayUrl(home);
  const letter: Letter = {
    id: `msg_${hashOf([readInstallation(home).id, ref, notice.id]).slice(7, 39)}`,
    kind: notice.kind,
    message: messageFor(action, notice, gateway ? inboxLink(gateway, `actions/${ref}`) : null, redact),
  };

  const deliverOnce = async (channel: NoticeChannel): Promise<void> => {
    const place = [`notices/${requirement}`, hashOf([letter.id, channel.type, channel.url])] as const;
    if (!channel.on.includes(notice.kind) || (await ledger.get(...place))) return;
    await deliver(validate(NoticeChannel, fillIn(channel, 'it')), letter);
    await ledger.put(...place, { type: 'notice-delivered', version: 1 });
  };
  const results = await Promise.allSettled(config.notices.map(deliverOnce));
  const failures = results.flatMap((result, index) =>
    result.status === 'rejected' ? `notices[${index}]: ${redact(messageOf(result.reason))}` : [],
  );
  if (failures.length > 0) throw ApplicationFailure.retryable(failures.join('; '), 'unavailable');
  return true;
}

async function deliver(channel: NoticeChannel, { id, kind, message }: Letter): Promise<void> {
  const origin = new URL(channel.url);
  const body = JSON.stringify(channel.type === 'slack' ? slackMessage(kind, message) : message);
  const answer = await exchange({
    origin,
    method: 'POST',
    path: origin.pathname + origin.search,
    headers: { 'content-type': 'application/json', ...('secret' in channel && signature(channel.secret, id, body)) },
    body,
    timeoutMs: DELIVERY_MS,
  });
  if ('lost' in answer) throw new Error(`no answer (${answer.lost})`);
  // The answer's body is left out: it could echo the address, which for Slack is the secret.
  if (answer.status >= 300) throw new Error(`answered ${answer.status}`);
}

function signature(secret: string, id: string, body: string): Record<string, string> {
  const now = new Date();
  return {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': new Webhook(secret).sign(id, now, body),
  };
}

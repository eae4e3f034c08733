import type { NoticeKind } from '../../domain/config/notice-channels.js';
import type { Notice } from '../../domain/chain/notices.js';
import type { Action } from '../../domain/chain/records.js';
import { clip, reveal } from '../../domain/base/text.js';
import { actionView } from '../../domain/views/views.js';

// What a notice says, for programs and for Slack.

/** Escaping makes a text up to five times as long, and Slack refuses a block of more than 3,000 characters. */
const SLACK_TEXT_CHARS = 580;

const HEADLINES: Record<NoticeKind, string> = {
  request: 'Approval needed',
  reminder: 'Still waiting, and soon to expire',
  unknown: 'Outcome unknown',
  escalation: 'Nobody answered, so it was escalated',
  decided: 'Decided',
  ended: 'Ended',
};

export type Message = ReturnType<typeof messageFor>;

/** The body of a webhook. It is the same on every delivery of one notice. */
export function messageFor(action: Action, notice: Notice, link: string | null, redact: (text: string) => string) {
  const { ref, state, try: number, actor, tool, target, preview, reason, digest, expiresAt } = actionView(action);
  const rejected = notice.id === 'decided rejected';
  const note = action.approvals.find(({ by }) => by === notice.by && !rejected)?.note;
  const further = {
    escalatedTo: action.escalated?.at(-1)?.to,
    replacedBy: action.ending?.replacedBy,
    ...(notice.by && {
      decidedBy: notice.by,
      decision: rejected ? 'rejected' : 'approved',
      note: note && redact(note),
    }),
  };
  const words = { target: redact(target), preview: redact(preview), reason: reason && redact(reason) };
  return {
    type: `action.${notice.kind}`,
    version: 1,
    timestamp: notice.dueAt,
    data: { ref, state, try: number, actor, tool, ...words, digest, expiresAt, link, ...further },
  };
}

/** Slack reads these three as mentions and links. */
function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function plain(text: string) {
  const oneLine = clip(reveal(text).replaceAll('\n', '\\n'), SLACK_TEXT_CHARS);
  return { type: 'plain_text', text: escaped(oneLine), emoji: false };
}

/** Agents' text goes only into plain-text blocks. The text of the push notification holds none. */
export function slackMessage(kind: NoticeKind, { data }: Message) {
  const { ref, actor, tool, target, preview, reason, expiresAt, link } = data;
  const open = link && { type: 'mrkdwn', text: `<${escaped(link)}|Open it in the inbox>`, verbatim: true };
  const news: Partial<Record<NoticeKind, string>> = {
    escalation: `It now also goes to the role ${data.escalatedTo}`,
    decided: `${data.decidedBy} ${data.decision} it${data.note ? `: ${data.note}` : ''}`,
    ended: `It is ${data.state}`,
  };
  const texts = [
    plain(`${actor}: ${tool} on ${target}`),
    news[kind] && plain(news[kind]),
    reason && plain(`Why: ${reason}`),
    open,
  ];
  const notes = [ref, preview, expiresAt && `Expires ${expiresAt}`];
  return {
    text: `${HEADLINES[kind]}: ${tool} by ${actor}`,
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: 'header', text: plain(HEADLINES[kind]) },
      ...texts.flatMap((text) => (text ? { type: 'section', text } : [])),
      { type: 'context', elements: notes.flatMap((note) => (note ? plain(note) : [])) },
    ],
  };
}

// What a decision rests on, beside the request itself.
import { type JSX } from 'preact';
import type { LimitUseView } from '../../../../domain/limits/view.js';
import type { ActionView } from '../../../../domain/views/views.js';
import type { Lately, PastAction } from '../../shapes.js';
import { useRead } from '../api/hooks.js';
import { PastRow } from '../parts/action-line.js';
import { Section } from '../parts/layout.js';
import { Badge } from '../parts/status.js';
import { Text, When } from '../parts/text.js';
import { Values } from '../parts/values.js';

function Use({ use: { rule, grant, per, used, amount, max, window, over } }: { use: LimitUseView }): JSX.Element {
  const name = `${rule ? `Rule ${rule}` : `Grant ${grant}`}${per === null ? '' : `, for ${per}`}`;
  return (
    <li>
      <div>
        <Text>{`${name}: ${used} of ${max ?? 'any amount'} used${window ? ` in ${window}` : ''}, and this adds ${amount}`}</Text>
        {max !== null && <meter aria-label={name} value={used + amount} max={max} high={max * 0.9} optimum={0} />}
      </div>
      {over && <Badge word="over" />}
    </li>
  );
}

export function Grounding({ action: { facts = [], limits: uses = [] } }: { action: ActionView }): JSX.Element {
  return (
    <>
      {facts.map(({ name, source, at, value, missing }) => (
        <Section title={`The fact ${name}`}>
          {value === undefined || value === null ? (
            <p class="card">
              <Text>{missing ?? 'Its source has no such record.'}</Text>
            </p>
          ) : (
            <Values value={value} />
          )}
          <small>
            Read from <Text>{source}</Text>, <When at={at} />
          </small>
        </Section>
      ))}
      {uses.length > 0 && (
        <Section title="Limits">
          <ul class="card rows">
            {uses.map((use) => (
              <Use use={use} />
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

export function Recent({ action: { ref, actor } }: { action: ActionView }): JSX.Element {
  const { byActor = [], onTarget = [] } = useRead<Lately>(`lately/${ref}`, { version: 'once' }).value ?? {};
  const lists: [string, PastAction[]][] = [
    [`Lately from ${actor}`, byActor],
    ['Lately on this target', onTarget],
  ];
  return (
    <>
      {lists.map(
        ([title, actions]) =>
          actions.length > 0 && (
            <Section title={title}>
              <ul class="card rows">
                {actions.map((one) => (
                  <PastRow action={one} />
                ))}
              </ul>
            </Section>
          ),
      )}
    </>
  );
}

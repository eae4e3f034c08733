import { render, type JSX } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { plural } from '../../../domain/base/text.js';
import type { Item, Viewer } from '../shapes.js';
import { ActionScreen } from './action/action.js';
import { Api, ApiContext, SignedOut } from './api/api.js';
import { BatchScreen } from './batch/batch.js';
import { AccountScreen, Enrol, SignIn } from './account/sign-in.js';
import { useRead, useRoute } from './api/hooks.js';
import { loadIdentity, type Identity } from './api/identity.js';
import { isChoosable, List } from './list/list.js';
import { Await } from './parts/status.js';
import { RequirementScreen, RequirementsScreen } from './requirement/requirement.js';
import { TaskScreen } from './task/task.js';

type Change = (identity: Identity | undefined) => void;

function Welcome({ count }: { count: number | undefined }): JSX.Element {
  const title = count ? `${plural(count, 'item')} to look at` : 'All clear';
  return (
    <div class="welcome">
      <h1>{count === undefined ? 'Inbox' : title}</h1>
      {count === 0 && <p>What needs a person appears here by itself.</p>}
      {!!count && (
        <p>
          Open one from the list, or step through them with <kbd>J</kbd> and <kbd>K</kbd>.
        </p>
      )}
    </div>
  );
}

function TopBar({ view, name, count }: { view: string; name: string; count: number | undefined }): JSX.Element {
  const place = ['requirements', 'account'].includes(view) ? view : 'inbox';
  const at = (here: string) => (place === here ? 'true' : undefined);
  return (
    <header class="top">
      <img src="inbox/icon.svg" alt="" width={26} height={26} />
      <span class="brand">Countersign</span>
      <nav aria-label="Main">
        <a href="#/" aria-current={at('inbox')}>
          Inbox {!!count && <span class="count">{count}</span>}
        </a>
        <a href="#/requirements" aria-current={at('requirements')}>
          Requirements
        </a>
        <a href="#/account" class="account" aria-current={at('account')}>
          {name}
        </a>
      </nav>
    </header>
  );
}

function Account({ change }: { change: Change }): JSX.Element {
  return <Await loaded={useRead<Viewer>('me', 'once')}>{(me) => <AccountScreen viewer={me} change={change} />}</Await>;
}

function Inbox({ name, change }: { name: string; change: Change }): JSX.Element {
  const { view, rest } = useRoute();
  const items = useRead<Item[]>('items');
  const [ticked, choose] = useState<string[]>([]);
  const count = items.value?.length;
  useEffect(() => void (document.title = `${count ? `(${count}) ` : ''}Countersign`), [count]);
  if (items.error instanceof SignedOut) return <SignIn fault={items.error.toJSON()} />;

  const chosen = ticked.filter((ref) => items.value?.some((item) => item.ref === ref && isChoosable(item)));
  const screen = new Map([
    ['actions', <ActionScreen id={rest} />],
    ['tasks', <TaskScreen id={rest} />],
    ['requirements', rest ? <RequirementScreen id={rest} /> : <RequirementsScreen />],
    ['batch', <BatchScreen chosen={chosen} done={() => choose([])} />],
    ['account', <Account change={change} />],
  ]).get(view);
  const tick = (refs: string[]): void => {
    choose(refs);
    // The screen of a batch keeps the choice that it was opened with.
    if (view === 'batch') location.hash = '#/';
  };
  return (
    <div class={screen ? 'shell open' : 'shell'}>
      <TopBar view={view} name={name} count={count} />
      <nav class="list" aria-label="What needs a person">
        <Await loaded={items}>{(all) => <List items={all} open={rest || view} chosen={chosen} choose={tick} />}</Await>
      </nav>
      <main key={`${view}/${rest}`}>{screen ?? <Welcome count={count} />}</main>
    </div>
  );
}

function App({ stored }: { stored: Identity | undefined }): JSX.Element {
  const { view, rest } = useRoute();
  const [identity, change] = useState(stored);
  const api = useMemo(() => identity && new Api(identity), [identity]);
  if (view === 'enrol') return <Enrol key={rest} link={rest} known={identity} change={change} />;
  if (!identity) return <SignIn />;
  return (
    <ApiContext.Provider value={api}>
      <Inbox key={identity.publicKey} name={identity.name} change={change} />
    </ApiContext.Provider>
  );
}

render(<App stored={await loadIdentity().catch(() => undefined)} />, document.body);

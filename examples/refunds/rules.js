// Five rules for an agent that refunds customers, each met by the tickets that test it.

export async function showRules({ agent, manager, provider, say }) {
  let tickets = 0;
  const chargeOf = (amount, more) => {
    const id = `ch_${provider.charges.size + 1}`;
    provider.charges.set(id, { id, amount, disputed: false, card: '4242', ...more });
    return id;
  };
  const ask = (charge, amount, more) =>
    agent.act({
      ...{ task: `ticket-${++tickets}/refund`, open: true, close: true, tool: 'http.request' },
      ...{ target: 'billing:/refunds', args: { method: 'POST', form: { charge, amount } }, ...more },
    });
  const approve = ({ ref, digest }) => manager.approve({ ref, digest, wait: '30s' });

  console.log('1. Over 100 needs a manager.');
  say('40', await ask(chargeOf(90), 40));
  const large = say('900', await ask(chargeOf(900), 900));
  say('900, approved', await approve(large));

  console.log('2. Never more than the charge, and never a disputed charge.');
  say('50 of 30', await ask(chargeOf(30), 50));
  const contested = chargeOf(200);
  const waiting = await ask(contested, 200);
  provider.charges.get(contested).disputed = true;
  say('200, disputed while it waited, approved', await approve(waiting));

  console.log('3. One refund for each charge, whichever ticket it comes from.');
  const twice = chargeOf(80);
  const both = await Promise.all([ask(twice, 20, { until: 'ended' }), ask(twice, 20, { until: 'ended' })]);
  for (const one of both.sort((a, b) => b.state.localeCompare(a.state))) say('20, from two tickets at once', one);
  const closed = chargeOf(80, { closedCard: true });
  say('20, to a closed card', await ask(closed, 20));
  Object.assign(provider.charges.get(closed), { closedCard: false });
  provider.busyFor = 1;
  say('20 again, through a 429', await ask(closed, 20));

  console.log('4. At most 1,000 a day for each agent.');
  const over = say('45', await ask(chargeOf(45), 45, { close: false }));

  console.log('5. A manager allows 100 more this afternoon, in amounts under 50.');
  const task = over.ref.split('/', 2).join('/');
  const terms = { when: 'double(args.form.amount) < 50.0', sum: 'args.form.amount', max: 100 };
  await manager.giveGrant({ task, tool: 'http.request', target: 'billing:/refunds', until: '4h', ...terms });
  say('45, granted', await agent.show({ ref: over.ref, wait: '30s', until: 'ended' }));
  for (const amount of [55, 49, 30]) say(String(amount), await ask(chargeOf(90), amount, { task, close: false }));

  const paid = provider.refunds.reduce((total, { amount }) => total + amount, 0);
  console.log(`\nThe provider paid ${paid} in ${provider.refunds.length} refunds.\n`);
}

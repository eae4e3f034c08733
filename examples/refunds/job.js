// A whole refund under one approval: the money, the order's row and the customer's mail.
export const ORDERS = `CREATE TABLE orders (id text PRIMARY KEY, status text NOT NULL DEFAULT 'paid', refund text);
  INSERT INTO orders (id) VALUES ('A-1'), ('A-2')`;

const post = (target, body) => ({ tool: 'http.request', target, args: { method: 'POST', ...body } });
const sql = (statement, ...params) => ({ tool: 'sql.run', target: `shop:${statement}`, args: { params } });

const stepsFor = (order, charge, to) => [
  {
    id: 'refund',
    ...post('billing:/refunds', { form: { charge, amount: 150 } }),
    undo: post('billing:/refunds/{{ steps.refund.body.id }}/cancel'),
  },
  { id: 'row', ...sql('mark-refunded', order, '{{ steps.refund.body.id }}'), undo: sql('mark-paid', order) },
  { id: 'mail', ...post('mail:/messages', { form: { to, text: 'Your refund is {{ steps.refund.body.id }}.' } }) },
];

export async function showJob({ agent, manager, provider, say, query }) {
  console.log('6. One approval covers the refund, the row and the mail. If the mail is refused, the rest is undone.');
  for (const [order, to] of [
    ['A-1', 'customer@example.com'],
    ['A-2', 'no address'],
  ]) {
    const charge = `ch_${order}`;
    provider.charges.set(charge, { id: charge, amount: 150, disputed: false });
    const job = { task: `order-${order}/refund`, open: true, onFailure: 'undo', steps: stepsFor(order, charge, to) };
    const { ref, digest } = say(order, await agent.actSequence(job));
    say(`${order}, approved`, await manager.approve({ ref, digest, wait: '60s' }));
    const row = (await query('SELECT * FROM orders')).find(({ id }) => id === order);
    console.log(`   The order is ${row.status}, and its refund ${provider.refunds.at(-1).status}.`);
  }
  console.log(`   Mail that was sent: ${provider.messages.map(({ text }) => text).join(' ')}\n`);
}

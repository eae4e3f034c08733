/** A table of orders, and the resource that names its statements. */
export const ORDERS = 'CREATE TABLE orders (id text PRIMARY KEY, refund text, note text, marks int DEFAULT 0)';

export const ordersAt = (url, statements = {}) => ({
  type: 'postgres',
  url,
  lockTimeout: '1s',
  statements: {
    mark: {
      sql: 'UPDATE orders SET refund = $1, marks = marks + 1 WHERE id = $2 RETURNING marks',
      preview: 'SELECT id, refund FROM orders WHERE id = $2',
      maxRows: 1,
    },
    order: { sql: 'SELECT * FROM orders WHERE id = $1', read: true },
    ...statements,
  },
});

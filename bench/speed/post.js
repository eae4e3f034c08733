import { request } from 'node:http';
import { text } from 'node:stream/consumers';

/** The effect that every contender other than Countersign performs. */
export function post(url) {
  return new Promise((resolve, reject) => {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' } };
    request(url, options, (answer) => resolve(text(answer)))
      .on('error', reject)
      .end('{"amount":1}');
  });
}

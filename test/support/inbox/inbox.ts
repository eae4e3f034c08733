import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import axe from 'axe-core';
import { enrolmentLink } from '../../../home/enrolment.js';
import { controlOf } from '../installation.js';
import { BIN } from '../processes.js';

/** The built gateway, which has the built page beside it, in a process of its own. */
export async function startBuiltGateway(env) {
  const child = spawn(process.execPath, [BIN, 'gateway', '--port', '0', '--json'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const [line] = await once(createInterface({ input: child.stdout }), 'line');
  return { url: JSON.parse(line).gateway, stop: () => (child.kill(), exited) };
}

export function selfSigned(folder) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1 -keyout tls.key -out tls.pem';
  execFileSync('openssl', request.split(' '), { cwd: folder, stdio: 'pipe' });
  return { key: readFileSync(join(folder, 'tls.key')), cert: readFileSync(join(folder, 'tls.pem')) };
}

/** A reverse proxy that serves a gateway under a prefix, and nothing else. Given a key and a certificate, it ends TLS. */
export async function startProxy(gateway, prefix, tls?) {
  const server = (tls ? https.createServer : createServer)({ ...tls }, (incoming, outgoing) => {
    const { url, method, headers } = incoming;
    if (!url.startsWith(`${prefix}/`)) return outgoing.writeHead(404).end();
    const onward = request(gateway + url.slice(prefix.length), { method, headers }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on('error', () => outgoing.destroy()));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}${prefix}`,
    stop: () => server.close().closeAllConnections(),
  };
}

/** A tab with a profile of its own. `complaints` gathers script errors, breaches of the policy and calls elsewhere. */
export async function openTab(browser, url, options = {}) {
  const page = await (await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options })).newPage();
  page.setDefaultTimeout(60_000);
  const complaints = [];
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && complaints.push(message.text()));
  page.on('request', (request) => !request.url().startsWith(url) && complaints.push(request.url()));
  return Object.assign(page, {
    complaints,
    /** Goes to another view, and waits until the one before is gone. */
    async view(path) {
      const address = `${url}/inbox#/${path}`;
      const before = page.url() !== address && (await page.$('.shell main'));
      await page.goto(address);
      if (before) await before.waitForElementState('hidden');
    },
    button: (name) => page.getByRole('button', { name, exact: true }),
    shows: (text) => page.locator('main').getByText(text).first().waitFor(),
  });
}

export async function signIn(browser, url, home, name, options) {
  const page = await openTab(browser, url, options);
  await page.goto((await enrolmentLink(controlOf(home), name, url)).link);
  await page.button('Enrol this browser').click();
  await page.getByRole('link', { name, exact: true }).waitFor();
  return page;
}

/** What axe finds on the page as it stands, of any weight. */
export async function axeFindings(page) {
  if (!(await page.evaluate('!!window.axe'))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'] })");
  return violations.map(({ id, impact, nodes }) => `${impact} ${id}: ${nodes.map(({ html }) => html).join(' ')}`);
}

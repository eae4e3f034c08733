// Stands in for a company's OpenID provider, on loopback. It asks for a name and no password.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

const FORM =
  '<!doctype html><title>Company sign-on</title><form method="post"><label>Name <input name="login"></label><button>Continue</button></form>';
const SCOPES = 'read act work plan settle oversee';
const HOUR = 3600;

const newKey = () => ({
  ...generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' }),
  kid: randomUUID(),
});

/** `groups` maps each person to their groups, and may be changed at any time. */
export async function startProvider({ gateway, clientSecret, groups, port = 0 }) {
  let provider;
  const server = createServer((request, response) =>
    request.url.startsWith('/interaction/') ? interact(request, response) : provider.callback()(request, response),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;

  async function interact(request, response) {
    if (request.method === 'GET') return response.writeHead(200, { 'content-type': 'text/html' }).end(FORM);
    const accountId = new URLSearchParams(await text(request)).get('login');
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    if (params.resource) grant.addResourceScope(params.resource, params.scope);
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  const claimsOf = (name) => ({ preferred_username: name, groups: groups[name] ?? [] });
  function signWith(key) {
    provider = new Provider(issuer, {
      jwks: { keys: [key] },
      cookies: { keys: [clientSecret] },
      clients: [{ client_id: 'countersign', client_secret: clientSecret, redirect_uris: [`${gateway}/inbox`] }],
      scopes: ['openid', 'offline_access', ...SCOPES.split(' ')],
      claims: { profile: ['preferred_username'], email: ['email'], groups: ['groups'] },
      conformIdTokenClaims: false,
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...claimsOf(sub) }) }),
      extraTokenClaims: (_, token) => claimsOf(token.accountId),
      ttl: Object.fromEntries(
        ['AccessToken', 'Grant', 'IdToken', 'Interaction', 'Session'].map((kind) => [kind, HOUR]),
      ),
      features: {
        devInteractions: { enabled: false },
        registration: { enabled: true },
        resourceIndicators: {
          useGrantedResource: () => true,
          getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPES, accessTokenFormat: 'jwt' }),
        },
      },
    });
  }
  const rotateKey = () => signWith(newKey());
  rotateKey();
  return { issuer, rotateKey, stop: () => server.close().closeAllConnections() };
}

// As a program, for Compose: node provider.js PORT GATEWAY
if (process.argv[1] === import.meta.filename) {
  const [port, gateway] = process.argv.slice(2);
  await startProvider({ port, gateway, clientSecret: process.env.SSO_SECRET, groups: { manager: ['finance'] } });
}

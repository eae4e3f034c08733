// The company's OpenID provider, as gateways and workers each reach it for themselves.
import { createRemoteJWKSet, errors, exportJWK, type JWK, type JWTPayload, jwtVerify } from 'jose';
import { LRUCache } from 'lru-cache';
import { allowInsecureRequests, discovery, type ServerMetadata } from 'openid-client';
import { CountersignError, messageOf } from '../domain/base/fault.js';
import { forbid } from '../domain/chain/admission.js';
import { Config } from '../domain/config/config.js';
import { Sso } from '../domain/config/sso.js';

const METADATA_MS = 10 * 60_000;
/** A token with a key that is new makes us ask for the keys again, at most this often. */
const KEYS_COOLDOWN_MS = 1000;
const SKEW_SECONDS = 30;

interface Provider {
  metadata: ServerMetadata;
  keys: ReturnType<typeof createRemoteJWKSet>;
}

const providers = new LRUCache<string, Provider>({
  ...{ max: 4, ttl: METADATA_MS },
  async fetchMethod(issuer) {
    const execute = issuer.startsWith('http:') ? [allowInsecureRequests] : [];
    const metadata = (
      await discovery(new URL(issuer), 'any', undefined, undefined, { execute, timeout: 10 })
    ).serverMetadata();
    return {
      metadata,
      keys: createRemoteJWKSet(new URL(metadata.jwks_uri ?? ''), { cooldownDuration: KEYS_COOLDOWN_MS }),
    };
  },
});

function unreachable(issuer: string, error: unknown): never {
  throw new CountersignError(
    'unavailable',
    `cannot use the provider ${issuer}: ${messageOf(error)}`,
    'Check sso.issuer, and try again.',
  );
}

export function ssoOf({ sso, publicUrl }: Config): Sso & { publicUrl: string } {
  if (sso && publicUrl) return { ...sso, publicUrl: publicUrl.replace(/\/+$/, '') };
  throw new CountersignError('not_found', 'this installation has no single sign-on', 'Set sso in countersign.yaml.');
}

export function providerOf({ issuer }: Sso): Promise<Provider> {
  return providers.forceFetch(issuer).catch((error: unknown) => unreachable(issuer, error));
}

export type Claims = JWTPayload & Required<Pick<JWTPayload, 'iss' | 'sub' | 'iat' | 'exp'>>;

/** The claims of a token that the provider made for this audience, and the key that signed it. */
export async function verifyToken(
  sso: Sso,
  token: string,
  audience: string | string[],
  maxTokenAge?: string,
): Promise<{ claims: Claims; jwk: JWK }> {
  const { metadata, keys } = await providerOf(sso);
  const terms = {
    issuer: metadata.issuer,
    audience,
    maxTokenAge,
    clockTolerance: SKEW_SECONDS,
    requiredClaims: ['sub', 'iat', 'exp'],
  };
  try {
    const { payload, key } = await jwtVerify<Claims>(token, keys, terms);
    return { claims: payload, jwk: await exportJWK(key) };
  } catch (error) {
    const isOutage =
      !(error instanceof errors.JOSEError) || ['ERR_JWKS_TIMEOUT', 'ERR_JOSE_GENERIC'].includes(error.code);
    return isOutage
      ? unreachable(sso.issuer, error)
      : forbid(`the provider's token is refused: ${error.message}`, 'Sign in again.');
  }
}

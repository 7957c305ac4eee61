import XOAuth2 from 'nodemailer/lib/xoauth2';
import { reasonOf } from '../../errors.js';
import { fetchOutside } from '../../outbound-http.js';
import { SECOND } from '../../time.js';
import type { SmtpSettings } from './transport.js';

type Grant = NonNullable<SmtpSettings['oauth2']>;

interface TokenAnswer {
  access_token?: string;
  expires_in?: number | string;
  error?: string;
  error_description?: string;
}

/** The client-credentials grant of RFC 6749 section 4.4, which nodemailer lacks. */
export async function fetchToken({
  tokenUrl,
  clientId,
  clientSecret,
  scope,
}: Grant): Promise<{ token: string; renewAt: number }> {
  const response = await fetchOutside(tokenUrl, {
    method: 'POST',
    body: new URLSearchParams({
      grant_type: 'client_credentials',
      client_id: clientId,
      client_secret: clientSecret,
      scope,
    }),
    redirect: 'error',
    signal: AbortSignal.timeout(30 * SECOND),
  });
  const answer = (await response.json().catch(() => ({}))) as TokenAnswer;
  if (!answer.access_token)
    throw new Error(`${response.status} ${answer.error ?? ''} ${answer.error_description ?? ''}`.trim());
  return { token: answer.access_token, renewAt: Date.now() + Number(answer.expires_in ?? 3600) * 0.9 * SECOND };
}

/** Shared by an account's connections. nodemailer keeps the token, and asks again once it is old. */
export function tokenSource(user: string, grant: Grant): XOAuth2 {
  return new XOAuth2({
    user,
    provisionCallback: (_user, _renew, done) => {
      fetchToken(grant).then(
        ({ token, renewAt }) => done(null, token, renewAt),
        (error) => done(new Error(`No OAuth2 token: ${reasonOf(error)}`), ''),
      );
    },
  });
}

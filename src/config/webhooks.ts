import type { FeedType } from '../domain/feed.js';
import { invalid } from '../errors.js';
import { quote } from '../text.js';
import type { ConfigFile } from './schema.js';
import { urlOf } from './values.js';

export interface Endpoint {
  name: string;
  url: string;
  secret: string;
  events?: FeedType[];
  firma?: string[];
}

/** The URL is never quoted back, since it may hold a secret. */
export function receiverUrl(field: string, text: string): string {
  const url = urlOf(field, text, ['https', 'http']);
  if (url.username || url.password) throw invalid(field, 'cannot hold a login; put the secret in its path or query');
  return url.href;
}

/** At least 24 bytes, as the Standard Webhooks specification asks. */
const SECRET = /^(whsec_)?([A-Za-z\d+/]{4}){8,}([A-Za-z\d+/]{2}==|[A-Za-z\d+/]{3}=)?$/;

export function readWebhooks(entries: ConfigFile['webhooks'] = []): Endpoint[] {
  return entries.map(({ name, url, secret, events, firma }, index) => {
    const path = `webhooks[${index}]`;
    if (entries.findIndex((other) => other.name.toLowerCase() === name.toLowerCase()) < index)
      throw invalid(`${path}.name`, `${quote(name)} is given twice`);
    if (!SECRET.test(secret.trim()))
      throw invalid(
        `${path}.secret`,
        'must be whsec_ and at least 24 bytes in base64. `openssl rand -base64 32` makes such bytes',
      );
    return {
      name,
      url: receiverUrl(`${path}.url`, url),
      secret: secret.trim(),
      events,
      firma: firma === undefined ? undefined : [firma].flat(),
    };
  });
}

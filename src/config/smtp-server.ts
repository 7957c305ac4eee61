import { BlockList, isIP } from 'node:net';
import { invalid } from '../errors.js';
import { quote } from '../text.js';
import type { ApiKey, ConfigFile } from './schema.js';
import { certificateOf, isLoopback } from './values.js';

export interface SmtpServerSettings {
  host: string;
  port: number;
  tls?: { cert: string; key: string };
  /** Devices that cannot log in, and the name of the key that each group acts as. */
  trusted: { networks: BlockList; key: string }[];
}

export const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function networksOf(path: string, given: string[]): BlockList {
  const networks = new BlockList();
  for (const network of given) {
    const [, address = '', length] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(network.trim()) ?? [];
    const bits = familyOf(address) === 'ipv6' ? 128 : 32;
    const prefix = Number(length ?? bits);
    if (!isIP(address) || prefix > bits)
      throw invalid(path, `${quote(network)} is not an address or a network such as 10.0.5.0/24`);
    networks.addSubnet(address, prefix, familyOf(address));
    if (prefix < 7 || ['0.0.0.0', '255.255.255.255'].every((edge) => networks.check(edge)))
      throw invalid(path, `${quote(network)} is so wide that the service would be an open relay`);
  }
  return networks;
}

export function readSmtpServer(
  entry: NonNullable<ConfigFile['smtpServer']>,
  keys: ApiKey[],
  folder: string,
): SmtpServerSettings {
  const { host = '127.0.0.1', port = 2525, cert, key, trusted = [] } = entry;
  if (Boolean(cert) !== Boolean(key)) throw invalid('smtpServer', 'needs cert and key together');
  if (!cert && port === 465) throw invalid('smtpServer', 'needs cert and key on port 465, where TLS begins at once');
  if (!cert && !trusted.length && !isLoopback(host))
    throw invalid(
      'smtpServer',
      'needs cert and key, because a login from another machine needs TLS; or trusted, for devices that cannot log in',
    );
  return {
    host,
    port,
    tls: cert && key ? certificateOf('smtpServer', { cert, key }, folder) : undefined,
    trusted: trusted.map(({ networks, key: name }, index) => {
      const path = `smtpServer.trusted[${index}]`;
      // The value is not quoted back: it may be the key itself.
      if (
        !keys.some(
          (known) => known.name === name && known.scopes.some((scope) => scope === 'send' || scope === 'admin'),
        )
      )
        throw invalid(`${path}.key`, 'must be the name of a key with the scope send');
      return { networks: networksOf(`${path}.networks`, [networks].flat()), key: name };
    }),
  };
}

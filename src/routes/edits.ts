// What the routes that change settings have in common.

import type { FastifyReply, FastifyRequest } from 'fastify';
import Type from 'typebox';
import type { Edit } from '../services/preconditions.js';
import { Text } from './schemas/common.js';

export const Preconditions = Type.Object({
  'if-match': Type.Optional(Text('The ETag that was read. If it has changed since, the answer is 412.')),
  'if-none-match': Type.Optional(Text('* to create only. If it exists, the answer is 412.')),
});

export const Etag = Text('For If-Match. It is in the header ETag too.');

export const editOf = ({ reach, headers }: Pick<FastifyRequest, 'reach' | 'headers'>): Edit => ({
  actor: reach.caller.name,
  now: Date.now(),
  ifMatch: headers['if-match'],
  ifNoneMatch: headers['if-none-match'],
});

export function withEtag<Shown extends { etag: string }>(reply: Pick<FastifyReply, 'header'>, shown: Shown): Shown {
  reply.header('etag', shown.etag);
  // The ETag covers the settings alone, not the figures beside them.
  reply.header('cache-control', 'no-store');
  return shown;
}

import type { TypeBoxTypeProvider } from '@fastify/type-provider-typebox';
import type {
  FastifyBaseLogger,
  FastifyInstance,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { TSchema } from 'typebox';

export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  TypeBoxTypeProvider
>;

export const TAGS = {
  Messages: 'Enqueue messages and follow them.',
  Operate: 'Cancel, requeue, resend and acknowledge.',
  Suppressions: 'Addresses that mail must not go to.',
  Accounts: 'The accounts that mail is sent from.',
  Templates: 'Liquid templates, by REFNO_TEMPLATE.',
  Users: 'The names and addresses behind SEND_AS_USER.',
  Schedules: 'Scheduled tasks and the run log.',
  Monitors: 'The rules that notice silent failure.',
  Audit: 'Who changed what, and erasing a person.',
  Health: 'For monitoring tools and orchestrators.',
};

/** The head of a route's schema. `problems` are its error statuses beyond those that every route has. */
export function operation(
  tag: keyof typeof TAGS,
  operationId: string,
  summary: string,
  description: string,
  problems: number[] = [],
) {
  return { tags: [tag], operationId, summary, description, 'x-problems': problems };
}

/** The same schema as the answer of one status. */
export const answer = <S extends TSchema>(schema: S, description: string): S => ({
  ...schema,
  'x-response-description': description,
});

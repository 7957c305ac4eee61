import Type from 'typebox';
import { SCOPES } from '../config/schema.js';
import { Problem } from '../errors.js';
import type { Core } from '../services/core.js';
import { type Caller, hasScope } from '../services/permissions.js';
import { findMessage } from '../services/queries/views.js';
import { Choice, Closed } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, operation } from './api.js';
import { Flag, Id, Nullable, Text } from './schemas/common.js';

const Texts = (description: string) => Type.Array(Type.String(), { description });

export const Me = Type.Object(
  {
    name: Text("The key's name."),
    scopes: Type.Array(Choice(SCOPES)),
    firma: Nullable(Texts('The companies that it is confined to.')),
    accounts: Nullable(Texts('The accounts that it may send from.')),
    timezone: Text("The service's time zone."),
    locale: Text("The service's locale."),
    tasks: Texts('What a schedule can run. Empty for a key that cannot see schedules.'),
    ownsMessage: Type.Optional(Flag('Whether this key enqueued the message that was asked about.')),
  },
  { title: 'Me', description: 'The key, and the settings that a client needs.' },
);

/** Looks as a cancel or a resend by the scope `send` does, so that the answer cannot differ from theirs. */
const owns = (core: Core, caller: Caller, id: number): Promise<boolean> =>
  findMessage(core, id, { caller, ownOnly: true }, 'start').then(
    () => true,
    (error) => (error instanceof Problem && error.status === 404 ? false : Promise.reject(error)),
  );

export function meRoutes(api: Api, core: Core): void {
  const { config } = core;
  api.get(
    '/v1/me',
    {
      config: perCompany('status', 'send', 'send-as', 'runs'),
      schema: {
        ...operation(
          'Health',
          'getMe',
          'Which key is this?',
          'Without message, it works while the database is unavailable.',
        ),
        querystring: Closed({
          message: Type.Optional({
            ...Id,
            description: "A message's id, for ownsMessage. The scope send cancels and resends only the key's own.",
          }),
        }),
        response: { 200: Me },
      },
    },
    async ({ query: { message }, reach: { caller } }) => {
      const { name, scopes, firma = null, accounts = null } = caller;
      const tasks = hasScope(caller, 'read') && !firma ? ['archive', ...config.tasks.keys()] : [];
      const ownsMessage = message === undefined ? undefined : await owns(core, caller, message);
      return { name, scopes, firma, accounts, timezone: config.timezone, locale: config.locale, tasks, ownsMessage };
    },
  );
}

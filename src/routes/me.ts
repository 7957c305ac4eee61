import Type from 'typebox';
import { SCOPES } from '../config/schema.js';
import type { Core } from '../services/core.js';
import { hasScope } from '../services/permissions.js';
import { Choice } from '../validation.js';
import { perCompany } from './access.js';
import { type Api, operation } from './api.js';
import { Nullable, Text } from './schemas/common.js';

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
  },
  { title: 'Me', description: 'The key, and the settings that a client needs.' },
);

export function meRoutes(api: Api, { config }: Core): void {
  api.get(
    '/v1/me',
    {
      config: perCompany('status', 'send', 'send-as', 'runs'),
      schema: {
        ...operation('Health', 'getMe', 'Which key is this?', 'Works while the database is unavailable.'),
        response: { 200: Me },
      },
    },
    async ({ reach: { caller } }) => {
      const { name, scopes, firma = null, accounts = null } = caller;
      const tasks = hasScope(caller, 'read') && !firma ? ['archive', ...config.tasks.keys()] : [];
      return { name, scopes, firma, accounts, timezone: config.timezone, locale: config.locale, tasks };
    },
  );
}

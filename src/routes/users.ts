import Type from 'typebox';
import { oneAddress } from '../config/values.js';
import { Problem } from '../errors.js';
import { audit } from '../services/audit.js';
import type { Core } from '../services/core.js';
import { deleteUser, readUser, saveUser } from '../store/users.js';
import { oneLine, quote } from '../text.js';
import { Closed } from '../validation.js';
import { ADMIN } from './access.js';
import { type Api, operation } from './api.js';
import { editOf } from './edits.js';
import { NoContent, Text } from './schemas/common.js';

const fields = {
  name: Text('As recipients see it.', { minLength: 1, maxLength: 100 }),
  email: Text('One address.', { maxLength: 500 }),
};
const User = Type.Object({ login: Text('LOGIN.'), ...fields }, { title: 'User', description: 'The user.' });

const noSuchUser = (login: string): Problem => new Problem(404, `There is no user ${quote(login)}`);

export function userRoutes(api: Api, { store }: Core): void {
  const params = Closed({ login: Text('LOGIN.', { maxLength: 50 }) });

  api.put(
    '/v1/users/:login',
    {
      config: ADMIN,
      schema: {
        ...operation('Users', 'putUser', 'Save a user', 'A DBA may fill outbox_user directly as well.'),
        params,
        body: Closed(fields, { title: 'UserDetails', examples: [{ name: 'Ewa Nowak', email: 'ewa@example.com' }] }),
        response: { 200: User },
      },
    },
    async (request) => {
      const { params, body } = request;
      const user = {
        login: params.login.trim(),
        name: oneLine(body.name).trim(),
        email: oneAddress('email', body.email).address,
      };
      await store.change(async (batch) => {
        audit(batch, editOf(request), {
          action: 'user.save',
          target: user.login,
          before: await readUser(batch, user.login),
          after: user,
        });
        saveUser(batch, user);
      });
      return user;
    },
  );

  api.get(
    '/v1/users/:login',
    {
      config: ADMIN,
      schema: { ...operation('Users', 'getUser', 'Read a user', 'By LOGIN.', [404]), params, response: { 200: User } },
    },
    async ({ params: { login } }) => {
      const user = await readUser(store.internal, login);
      if (!user) throw noSuchUser(login);
      return user;
    },
  );

  api.delete(
    '/v1/users/:login',
    {
      config: ADMIN,
      schema: {
        ...operation('Users', 'deleteUser', 'Delete a user', 'Their waiting mail then goes from the account.', [404]),
        params,
        response: { 204: NoContent('Deleted.') },
      },
    },
    async (request, reply) => {
      const { login } = request.params;
      await store.change(async (batch) => {
        const before = await readUser(batch, login);
        if (!before) throw noSuchUser(login);
        audit(batch, editOf(request), { action: 'user.delete', target: before.login, before });
        deleteUser(batch, login);
      });
      return reply.code(204).send(null);
    },
  );
}

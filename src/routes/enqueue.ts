import { Problem } from '../errors.js';
import type { Core } from '../services/core.js';
import { type Batch, Intake } from '../services/intake/enqueue.js';
import { perCompany } from './access.js';
import { type Api, answer, operation } from './api.js';
import { MAX_REQUEST_SIZE } from './http/body.js';
import { bodyChecker, validatorCompiler } from './http/validator.js';
import { Accepted, BatchAccepted, BatchEnvelope, IdempotencyHeader, NewBatch, NewMessage } from './schemas/enqueue.js';

const checkMessage = bodyChecker(NewMessage, 'message');

function messageOrProblem(item: unknown): Batch['messages'][number] {
  try {
    return checkMessage(item);
  } catch (error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}

export function enqueueRoutes(api: Api, core: Core): void {
  const intake = new Intake(core);
  const options = { config: perCompany('send'), bodyLimit: MAX_REQUEST_SIZE };

  api.post(
    '/v1/messages',
    {
      ...options,
      schema: {
        ...operation(
          'Messages',
          'enqueueMessage',
          'Enqueue a message',
          'Answers once the row is committed to disk, and waits for nothing else.',
          [408, 409, 413],
        ),
        headers: IdempotencyHeader,
        body: NewMessage,
        response: {
          202: answer(Accepted, 'Stored.'),
          200: answer(Accepted, 'A repeat of an idempotency key: the first id.'),
        },
      },
    },
    async ({ reach, body, headers }, reply) => {
      const { id, state, repeated } = await intake.enqueue(reach.caller, body, headers['idempotency-key'], Date.now());
      reply.code(repeated ? 200 : 202);
      return { id, state };
    },
  );

  api.post(
    '/v1/messages/batch',
    {
      ...options,
      validatorCompiler: (route) =>
        validatorCompiler({ ...route, schema: route.httpPart === 'body' ? BatchEnvelope : route.schema }),
      schema: {
        ...operation(
          'Messages',
          'enqueueBatch',
          'Enqueue up to 1,000 messages',
          'If any is bad, none is taken and the problem lists them all, unless partial is set.',
          [408, 409, 413],
        ),
        headers: IdempotencyHeader,
        body: NewBatch,
        response: {
          202: answer(BatchAccepted, 'All stored.'),
          200: answer(BatchAccepted, 'A repeat: all of it was stored before.'),
          207: answer(BatchAccepted, 'With partial: some messages were refused, and the others stored.'),
        },
      },
    },
    async ({ reach, body, headers }, reply) => {
      const batch = { ...body, messages: body.messages.map(messageOrProblem) };
      const { results, repeated } = await intake.enqueueBatch(
        reach.caller,
        batch,
        headers['idempotency-key'],
        Date.now(),
      );
      reply.code(results.some((result) => result.error) ? 207 : repeated ? 200 : 202);
      return { results };
    },
  );
}

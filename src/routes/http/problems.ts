import { STATUS_CODES } from 'node:http';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { Problem, StoreUnavailable } from '../../errors.js';

function asProblem(error: Error & Partial<FastifyError>): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof StoreUnavailable) {
    return new Problem(
      503,
      'The database is unavailable or busy. A write may have been stored, so retry with the same idempotency key',
    );
  }
  if (error.statusCode && error.statusCode < 500) return new Problem(error.statusCode, error.message);
  return new Problem(500, 'An unexpected error; the log has the cause');
}

/** Answers every error as an RFC 9457 problem. A refusal's detail may quote the request, so it stays out of the log. */
export function answerProblem(error: Error, request: FastifyRequest, reply: FastifyReply): void {
  const { status, message: detail, extra } = asProblem(error);
  const facts = { method: request.method, route: request.routeOptions.url, status, key: request.reach?.caller.name };
  if (status >= 500)
    request.log.error(
      { ...facts, reason: error.message, stack: status === 500 ? error.stack : undefined },
      'Request failed',
    );
  else request.log.info(facts, 'Request refused');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 503) reply.header('retry-after', '5');
  // Closing on a client that is still writing would lose it the answer.
  reply.removeHeader('connection');
  reply
    .code(status)
    .type('application/problem+json; charset=utf-8')
    .send(JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail, errors: extra.errors }));
}

import Fastify, { type FastifyBaseLogger, type FastifyServerOptions, LogController } from 'fastify';
import type { App } from '../app.js';
import type { ApiKey } from '../config/schema.js';
import { Problem } from '../errors.js';
import { MINUTE } from '../time.js';
import { Closed } from '../validation.js';
import { guardRoutes } from './access.js';
import { accountRoutes } from './accounts.js';
import type { Api } from './api.js';
import { auditRoutes } from './audit.js';
import { consoleRoutes } from './console.js';
import { enqueueRoutes } from './enqueue.js';
import { eventRoutes } from './events.js';
import { healthRoutes } from './health.js';
import { readJsonBodies } from './http/body.js';
import { answerProblem } from './http/problems.js';
import { validatorCompiler } from './http/validator.js';
import { meRoutes } from './me.js';
import { messageRoutes } from './messages.js';
import { monitorRoutes } from './monitors.js';
import { describeRoutes } from './openapi.js';
import { operateRoutes } from './operate.js';
import { runRoutes } from './runs.js';
import { scheduleRoutes } from './schedules.js';
import { statusRoutes } from './status.js';
import { suppressionRoutes } from './suppressions.js';
import { templateSampleRoutes } from './template-sample.js';
import { templateRoutes } from './templates.js';
import { unsubscribeRoutes } from './unsubscribe.js';
import { userRoutes } from './users.js';

const OPERATORS_TAGS = ['Operate', 'Accounts', 'Monitors'];
const NO_PARAMETERS = Closed({});

export async function buildServer(app: App, keys: ApiKey[]): Promise<Api> {
  const { core } = app;
  const api = Fastify({
    https: core.config.https,
    loggerInstance: core.log as FastifyBaseLogger,
    // Each message is logged when it is sent, and each refused request when it is refused.
    logController: new LogController({ disableRequestLogging: true }),
    childLoggerFactory: (logger) => logger,
    requestTimeout: 5 * MINUTE,
    // Fastify's own 503 is no problem document, and what has come this far can still be served.
    return503OnClosing: false,
    frameworkErrors: answerProblem,
    routerOptions: { maxParamLength: 1000 },
  } as FastifyServerOptions) as unknown as Api;

  api.setValidatorCompiler(validatorCompiler);
  api.setErrorHandler(answerProblem);
  api.setNotFoundHandler((request, reply) =>
    answerProblem(
      new Problem(404, `There is no ${request.method} ${request.url.split('?')[0]}; see /docs`),
      request,
      reply,
    ),
  );
  readJsonBodies(api);
  guardRoutes(api, keys);
  // A parameter that a route does not know, such as ?dryRun=true, must not be passed over.
  api.addHook('onRoute', ({ url, schema }) => {
    if (schema && url.startsWith('/v1/')) schema.querystring ??= NO_PARAMETERS;
  });

  // What an operator has just changed must show in the next look at health. Programs' own calls come too often for that.
  api.addHook('onRoute', (route) => {
    const isOperators =
      route.schema?.tags?.some((tag) => OPERATORS_TAGS.includes(tag)) && route.config?.access !== 'public';
    if (isOperators && route.method !== 'GET' && route.method !== 'HEAD')
      route.onResponse = async () => app.snapshots.expire();
  });

  await describeRoutes(api);
  for (const routes of [
    enqueueRoutes,
    messageRoutes,
    statusRoutes,
    eventRoutes,
    operateRoutes,
    suppressionRoutes,
    accountRoutes,
    templateRoutes,
    templateSampleRoutes,
    userRoutes,
    runRoutes,
    monitorRoutes,
    auditRoutes,
    meRoutes,
  ])
    routes(api, core);
  scheduleRoutes(api, core, app.tasks);
  healthRoutes(api, app);
  await unsubscribeRoutes(api, core);
  consoleRoutes(api);
  await api.ready();
  return api;
}

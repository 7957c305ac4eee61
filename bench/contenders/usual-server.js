// The usual stack, as one would write it for production: Fastify, a BullMQ job a message, pooled nodemailer.
import { Queue, Worker } from 'bullmq';
import Fastify from 'fastify';
import { Redis } from 'ioredis';
import { Liquid } from 'liquidjs';
import nodemailer from 'nodemailer';
import { FROM, TEMPLATE } from '../support/mail.js';

const { port, key, redisUrl, queueName, jobOptions, smtp, connections } = JSON.parse(process.argv[2]);

const connection = new Redis(redisUrl, { maxRetriesPerRequest: null });
const queue = new Queue(queueName, { connection, defaultJobOptions: jobOptions });

const transport = nodemailer.createTransport({
  pool: true,
  maxConnections: connections,
  maxMessages: Infinity,
  host: '127.0.0.1',
  port: smtp.port,
  requireTLS: Boolean(smtp.ca),
  tls: { ca: smtp.ca },
  disableFileAccess: true,
  disableUrlAccess: true,
});

const plain = new Liquid();
const escaping = new Liquid({ outputEscape: 'escape' });
const templates = { [TEMPLATE.id]: { subject: plain.parse(TEMPLATE.subject), html: escaping.parse(TEMPLATE.html) } };

async function send({ data: { to, subject, html, attachments, refnoTemplate, data } }) {
  const template = templates[refnoTemplate];
  await transport.sendMail({
    from: FROM,
    to,
    subject: template ? plain.renderSync(template.subject, data) : subject,
    html: template ? escaping.renderSync(template.html, data) : html,
    attachments: attachments?.map(({ filename, content }) => ({ filename, content, encoding: 'base64' })),
  });
}

new Worker(queueName, send, { connection, concurrency: connections }).on('failed', (job, error) =>
  console.error(`Job ${job?.id} failed: ${error.message}`),
);

const text = { type: 'string' };
const integer = { type: 'integer' };
const record = (required, properties) => ({ type: 'object', required, properties });
const message = record(['to'], {
  to: { type: 'string', format: 'email' },
  subject: text,
  html: text,
  refno: integer,
  refnoGroup: integer,
  refnoTemplate: integer,
  prx: text,
  firma: text,
  data: { type: 'object' },
  attachments: { type: 'array', items: record(['filename', 'content'], { filename: text, content: text }) },
});
const batch = record(['messages'], { messages: { type: 'array', maxItems: 1000, items: message } });

const api = Fastify({ bodyLimit: 40 * 1024 * 1024 });

api.addHook('onRequest', async (request, reply) => {
  if (request.headers.authorization !== `Bearer ${key}`) return reply.code(401).send();
});

api.post('/v1/messages', { schema: { body: message } }, async ({ body }, reply) => {
  const { id } = await queue.add('mail', body);
  return reply.code(202).send({ id });
});

api.post('/v1/messages/batch', { schema: { body: batch } }, async ({ body }, reply) => {
  const jobs = await queue.addBulk(body.messages.map((data) => ({ name: 'mail', data })));
  return reply.code(202).send({ results: jobs.map(({ id }) => ({ id })) });
});

await api.listen({ host: '127.0.0.1', port });

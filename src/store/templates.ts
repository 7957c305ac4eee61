import { type ExpressionBuilder, sql } from 'kysely';
import type { Batch } from './batch.js';
import { asText } from './send-rows.js';
import type { Session } from './store.js';
import type { PartRow, Tables } from './tables.js';

/** Its content is in `outbox_blob`, and stays there for as long as the database does. */
export type TemplateFile = Pick<PartRow, 'filename' | 'contentType' | 'cid' | 'blobHash' | 'bytes'>;

export interface TemplateSource {
  name?: string | null;
  locale?: string | null;
  subject: string;
  html?: string | null;
  text?: string | null;
  files?: TemplateFile[];
}

export interface StoredTemplate extends TemplateSource {
  refnoTemplate: string;
  version: number;
  createdAt: number;
  createdBy: string;
  /** This version only says that the template was deleted. */
  deletedAt?: number | null;
}

const SUMMARY = ['t.version', 't.name', 't.locale', 't.subject', 't.createdAt', 't.createdBy'] as const;

const summaries = ({ db }: Session) =>
  db.selectFrom('outbox_template as t').select([asText('t.refnoTemplate').as('refnoTemplate'), ...SUMMARY]);

const versionsOf = (session: Session, refnoTemplate: bigint) =>
  summaries(session)
    .select(['t.html', 't.plain as text', 't.attachments', 't.deletedAt'])
    .where('t.refnoTemplate', '=', refnoTemplate);

async function firstOf(
  versions: ReturnType<typeof versionsOf>,
  order: 'asc' | 'desc',
): Promise<StoredTemplate | undefined> {
  const found = await versions.orderBy('t.version', order).limit(1).executeTakeFirst();
  if (!found) return undefined;
  const { attachments, ...template } = found;
  return { ...template, files: JSON.parse(attachments ?? '[]') };
}

/** The newest version, or the given one. */
export function readTemplate(
  session: Session,
  refnoTemplate: bigint,
  version?: number,
): Promise<StoredTemplate | undefined> {
  const versions = versionsOf(session, refnoTemplate);
  return firstOf(version ? versions.where('t.version', '=', version) : versions, 'desc');
}

/** The version that was current at a time or, if there was none, the next one that was saved. */
export async function readTemplateAt(
  session: Session,
  refnoTemplate: bigint,
  time: number,
): Promise<StoredTemplate | undefined> {
  const versions = versionsOf(session, refnoTemplate);
  const current = await firstOf(versions.where('t.createdAt', '<=', time), 'desc');
  if (current && !current.deletedAt) return current;
  return firstOf(versions.where('t.version', '>', current?.version ?? 0), 'asc');
}

const isCurrent = (eb: ExpressionBuilder<Tables & { t: Tables['outbox_template'] }, 't'>) =>
  eb('t.deletedAt', 'is', null).and(
    't.version',
    '=',
    eb
      .selectFrom('outbox_template as v')
      .select(({ fn }) => fn.max('v.version').as('newest'))
      .whereRef('v.refnoTemplate', '=', 't.refnoTemplate'),
  );

/** The newest version of each template, highest number first. */
export function listTemplates(session: Session, before: bigint | undefined, limit: number): Promise<StoredTemplate[]> {
  return summaries(session)
    .where(isCurrent)
    .$if(before !== undefined, (query) => query.where('t.refnoTemplate', '<', before ?? 0n))
    .orderBy('t.refnoTemplate', 'desc')
    .limit(limit)
    .execute();
}

/** The numbers of the templates whose text holds this one. */
export async function findMentions(session: Session, text: string): Promise<string[]> {
  const places = ['t.subject', 't.html', 't.plain'].map((column) => session.syntax.contains(column, text));
  const mentioning = summaries(session)
    .where(isCurrent)
    .where(sql<boolean>`(${sql.join(places, sql` or `)})`);
  return (await mentioning.execute()).map(({ refnoTemplate }) => refnoTemplate);
}

/** A version that another instance has just added is a conflict. */
export function insertTemplate(batch: Batch, template: StoredTemplate): void {
  const { version, subject, createdAt, createdBy, files = [] } = template;
  const { name = null, locale = null, html = null, text: plain = null, deletedAt = null } = template;
  const refnoTemplate = BigInt(template.refnoTemplate);
  const attachments = files.length ? JSON.stringify(files) : null;
  const values = {
    refnoTemplate,
    version,
    name,
    locale,
    subject,
    html,
    plain,
    attachments,
    createdAt,
    createdBy,
    deletedAt,
  };
  batch.write((db) => db.insertInto('outbox_template').values(values));
  for (const blobHash of new Set(files.flatMap((file) => file.blobHash ?? [])))
    batch.write((db) => db.insertInto('outbox_template_file').values({ blobHash, refnoTemplate, version }));
}

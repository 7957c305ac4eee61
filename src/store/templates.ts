import type { Batch } from './batch.js';
import { asText } from './send-rows.js';
import type { Session } from './store.js';

export interface TemplateSource {
  subject: string;
  html?: string | null;
  text?: string | null;
}

export interface StoredTemplate extends TemplateSource {
  refnoTemplate: string;
  version: number;
  createdAt: number;
  createdBy: string;
}

function versionsOf({ db }: Session, refnoTemplate: bigint) {
  return db
    .selectFrom('outbox_template')
    .select([
      asText('refnoTemplate').as('refnoTemplate'),
      'version',
      'subject',
      'html',
      'plain as text',
      'createdAt',
      'createdBy',
    ])
    .where('refnoTemplate', '=', refnoTemplate);
}

/** The newest version, or the given one. */
export function readTemplate(
  session: Session,
  refnoTemplate: bigint,
  version?: number,
): Promise<StoredTemplate | undefined> {
  const versions = versionsOf(session, refnoTemplate);
  return (
    version ? versions.where('version', '=', version) : versions.orderBy('version', 'desc').limit(1)
  ).executeTakeFirst();
}

/** The version that was current at a time, or the first if there was none yet. */
export async function readTemplateAt(
  session: Session,
  refnoTemplate: bigint,
  time: number,
): Promise<StoredTemplate | undefined> {
  const current = await versionsOf(session, refnoTemplate)
    .where('createdAt', '<=', time)
    .orderBy('version', 'desc')
    .limit(1)
    .executeTakeFirst();
  return current ?? readTemplate(session, refnoTemplate, 1);
}

/** The newest version of each template, highest number first. */
export function listTemplates({ db }: Session, before: bigint | undefined, limit: number): Promise<StoredTemplate[]> {
  return db
    .selectFrom('outbox_template as t')
    .select([asText('t.refnoTemplate').as('refnoTemplate'), 't.version', 't.subject', 't.createdAt', 't.createdBy'])
    .where('t.version', '=', (eb) =>
      eb
        .selectFrom('outbox_template as v')
        .select(({ fn }) => fn.max('v.version').as('newest'))
        .whereRef('v.refnoTemplate', '=', 't.refnoTemplate'),
    )
    .$if(before !== undefined, (query) => query.where('t.refnoTemplate', '<', before ?? 0n))
    .orderBy('t.refnoTemplate', 'desc')
    .limit(limit)
    .execute();
}

/** A version that another instance has just added is a conflict. */
export function insertTemplate(batch: Batch, { text, html, refnoTemplate, ...rest }: StoredTemplate): void {
  batch.write((db) =>
    db
      .insertInto('outbox_template')
      .values({ ...rest, refnoTemplate: BigInt(refnoTemplate), html: html ?? null, plain: text ?? null }),
  );
}

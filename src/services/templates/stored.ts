// Saving, finding and deleting templates. Every version is kept, so that waiting mail keeps its words.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { invalid, Problem } from '../../errors.js';
import { storeBlobs } from '../../store/parts.js';
import { readSchedules } from '../../store/schedules.js';
import type { Session } from '../../store/store.js';
import {
  findMentions,
  insertTemplate,
  readTemplate,
  readTemplateAt,
  type StoredTemplate,
  type TemplateSource,
} from '../../store/templates.js';
import { audit, type Deed } from '../audit.js';
import type { Needs } from '../core.js';
import { type Edit, etagOf, refuseIfStale } from '../preconditions.js';
import { type Compiled, compileTemplate } from './compile.js';

const unlessDeleted = (template: StoredTemplate | undefined): StoredTemplate | undefined =>
  template?.deletedAt ? undefined : template;

export const readCurrentTemplate = async (
  session: Session,
  refnoTemplate: bigint,
): Promise<StoredTemplate | undefined> => unlessDeleted(await readTemplate(session, refnoTemplate));

interface Kept {
  source: TemplateSource;
  compiled: Compiled;
}

const MAX_KEPT = 50;
/** Compiling costs far more than rendering. The texts are still read each time, since another instance may save one. */
const lastCompiled = new WeakMap<object, Map<bigint, Kept>>();

async function isUnchanged(
  { source, compiled }: Kept,
  template: TemplateSource,
  load: (number: bigint) => Promise<TemplateSource | undefined>,
): Promise<boolean> {
  for (const [number, earlier] of compiled.linked) {
    const linked = await load(number);
    if (!linked || contentOf(linked) !== contentOf(earlier)) return false;
  }
  return contentOf(template) === contentOf(source);
}

/** The template, and those that it uses, as they are now or as they were at a time. */
export async function compileStored(
  { config }: Needs<'config'>,
  session: Session,
  refnoTemplate: bigint,
  at?: number,
): Promise<Compiled | undefined> {
  const load = (number: bigint) =>
    at === undefined ? readCurrentTemplate(session, number) : readTemplateAt(session, number, at);
  const template = await load(refnoTemplate);
  if (!template) return undefined;
  const known = lastCompiled.getOrInsertComputed(config, () => new Map<bigint, Kept>());
  const kept = known.get(refnoTemplate);
  if (kept && (await isUnchanged(kept, template, load))) return kept.compiled;
  const compiled = await compileTemplate(config, template, load);
  if (known.size >= MAX_KEPT) known.clear();
  known.set(refnoTemplate, { source: template, compiled });
  return compiled;
}

const aboutToRead = new WeakMap<object, Map<bigint, Promise<Compiled | undefined>>>();

/** The template as it is now. Requests that arrive together share a read, which begins after the last of them. */
export function compileCurrent(core: Needs<'config' | 'store'>, refnoTemplate: bigint): Promise<Compiled | undefined> {
  const reads = aboutToRead.getOrInsertComputed(core.store, () => new Map());
  return reads.getOrInsertComputed(refnoTemplate, async () => {
    await nextTurn();
    reads.delete(refnoTemplate);
    return compileStored(core, core.store.internal, refnoTemplate);
  });
}

/** A text that may not be saved yet, in the place of the template with its number. */
export function compileDraft(
  { config, store }: Needs<'config' | 'store'>,
  refnoTemplate: bigint,
  source: TemplateSource,
): Promise<Compiled> {
  return compileTemplate(config, source, async (number) =>
    number === refnoTemplate ? source : readCurrentTemplate(store.internal, number),
  );
}

const contentOf = ({ name, locale, subject, html, text, files }: TemplateSource): string =>
  JSON.stringify([name || '', locale || '', subject, html || '', text || '', files ?? []]);

export const templateEtag = ({ refnoTemplate, version, createdAt }: StoredTemplate): string =>
  etagOf([refnoTemplate, version, createdAt]);

/** The bodies are in the versions themselves, which are kept. */
const audited = ({ version, name, locale, subject }: StoredTemplate) => ({ version, name, locale, subject });

const nextVersion = (refnoTemplate: bigint, newest: StoredTemplate | undefined, { actor, now }: Deed) => ({
  refnoTemplate: String(refnoTemplate),
  version: (newest?.version ?? 0) + 1,
  createdAt: now,
  createdBy: actor,
});

/** Adds a version, unless the newest says the same. `contents` has the bytes of its files, by hash. */
export async function saveTemplate(
  core: Needs<'config' | 'store'>,
  refnoTemplate: bigint,
  { contents, ...source }: TemplateSource & { contents: Map<string, Buffer | undefined> },
  edit: Edit,
): Promise<StoredTemplate> {
  if (refnoTemplate === 0n) throw invalid('refnoTemplate', '0 means no template; choose another number');
  if (!source.html && !source.text) throw invalid('html', 'a template needs html, text or both');
  await compileDraft(core, refnoTemplate, source);
  return core.store.change(async (batch) => {
    const newest = await readTemplate(batch, refnoTemplate);
    const current = unlessDeleted(newest);
    refuseIfStale(edit, `Template ${refnoTemplate}`, current && templateEtag(current));
    if (current && contentOf(current) === contentOf(source)) return current;
    const template = { ...source, ...nextVersion(refnoTemplate, newest, edit) };
    await storeBlobs(batch, contents);
    insertTemplate(batch, template);
    audit(batch, edit, {
      action: 'template.save',
      target: template.refnoTemplate,
      before: current && audited(current),
      after: audited(template),
    });
    return template;
  });
}

const noSuchTemplate = (refnoTemplate: bigint, version?: number): Problem =>
  new Problem(404, `There is no template ${refnoTemplate}${version ? ` in version ${version}` : ''}`);

export async function findTemplate(
  { store }: Needs<'store'>,
  refnoTemplate: bigint,
  version?: number,
): Promise<StoredTemplate> {
  const template = unlessDeleted(await readTemplate(store.internal, refnoTemplate, version));
  if (!template) throw noSuchTemplate(refnoTemplate, version);
  return template;
}

async function findUsers(core: Needs<'config' | 'store'>, refnoTemplate: bigint): Promise<string[]> {
  const users: string[] = [];
  for (const number of await findMentions(core.store.internal, String(refnoTemplate))) {
    // One that is broken already loses nothing.
    const compiled = await compileStored(core, core.store.internal, BigInt(number)).catch((error) =>
      error instanceof Problem ? undefined : Promise.reject(error),
    );
    if (compiled?.linked.has(refnoTemplate)) users.push(number);
  }
  const reports = (await readSchedules(core.store.internal, 'schedule')).filter(
    ({ settings }) => JSON.parse(settings).mail?.template === String(refnoTemplate),
  );
  return [...users, ...reports.map(({ name }) => `the schedule ${name}`)];
}

/** A deletion is one more version, so mail that was queued before it still goes. */
export async function deleteTemplate(
  core: Needs<'config' | 'store'>,
  refnoTemplate: bigint,
  edit: Edit,
): Promise<void> {
  const users = await findUsers(core, refnoTemplate);
  if (users.length)
    throw new Problem(409, `Template ${refnoTemplate} is used by ${users.join(', ')}. Change or delete those first`);
  await core.store.change(async (batch) => {
    const newest = await readCurrentTemplate(batch, refnoTemplate);
    if (!newest) throw noSuchTemplate(refnoTemplate);
    refuseIfStale(edit, `Template ${refnoTemplate}`, templateEtag(newest));
    insertTemplate(batch, { subject: '', deletedAt: edit.now, ...nextVersion(refnoTemplate, newest, edit) });
    audit(batch, edit, { action: 'template.delete', target: newest.refnoTemplate, before: audited(newest) });
  });
}

// Who changed what. An entry is written in the batch of its change, so neither can be there without the other.

import { insertAudit, type StoredAudit } from '../store/audit.js';
import type { Batch } from '../store/batch.js';
import type { AuditRow } from '../store/tables.js';
import { shorten } from '../text.js';
import { iso } from '../time.js';

export const AUDIT_ACTIONS = [
  ...(['template.save', 'template.delete', 'schedule.save', 'schedule.delete', 'schedule.run'] as const),
  ...([
    'monitor.save',
    'monitor.run',
    'monitor.test',
    'user.save',
    'user.delete',
    'account.pause',
    'account.resume',
  ] as const),
  ...(['run.report', 'run.end', 'suppression.save', 'suppression.delete'] as const),
  ...(['messages.cancel', 'messages.requeue', 'messages.acknowledge', 'messages.export', 'messages.erase'] as const),
  ...(['database.take-over', 'database.moved'] as const),
];

export interface Deed {
  actor: string;
  now: number;
}

export interface AuditEntry {
  action: (typeof AUDIT_ACTIONS)[number];
  target?: string;
  before?: object;
  after?: object;
}

export const auditRow = ({ actor, now }: Deed, { action, target, before, after }: AuditEntry): AuditRow => ({
  happenedAt: now,
  actor: shorten(actor, 120),
  action,
  target: target ?? null,
  oldValue: before ? JSON.stringify(before) : null,
  newValue: after ? JSON.stringify(after) : null,
});

export const audit = (batch: Batch, deed: Deed, entry: AuditEntry): void => insertAudit(batch, [auditRow(deed, entry)]);

export const showAudit = ({ id, happenedAt, actor, action, target, oldValue, newValue }: StoredAudit) => ({
  id,
  at: iso(happenedAt),
  actor,
  action,
  target,
  before: JSON.parse(oldValue ?? 'null'),
  after: JSON.parse(newValue ?? 'null'),
});

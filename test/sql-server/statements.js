// One line for each function of src/store/*.ts that queries: the arguments after the session, once for each shape of SQL.

import { EVENT_COLUMNS, RECORD_COLUMNS } from '../../src/store/bulk.js';
import * as hits from '../../src/store/mail-hits.js';
import { sessionOver } from '../../src/store/mssql/session.js';
import { troubledInView } from '../../src/store/run-log-view.js';
import { troubledInLog } from '../../src/store/troubled-runs.js';

export const sampleOf = (columns) =>
  Object.fromEntries(Object.entries(columns).map(([name, type]) => [name, type.endsWith('int') ? 1 : 'a']));

const IDS = [1, 2];
const TIME = '2027-01-01T00:00:00.000';
const EXPECTED = { accounts: ['SYS', 'MG'], defaultAccount: 'SYS', now: 1 };
const CHANGE = { record: sampleOf(RECORD_COLUMNS), events: [sampleOf(EVENT_COLUMNS)] };
const TABLES = ['_send', 'outbox_archive'];
const CONDITIONS = [
  hits.dead(),
  hits.stale(1, []),
  hits.stale(1, ['SYS']),
  hits.orphanLock(1),
  hits.repeating(3),
  hits.waiting(1, ['SYS'], 3),
  hits.refused(1, 'bounced'),
];
const TROUBLED = [
  troubledInLog({ failedSince: 1, hungBefore: 1 }),
  troubledInView({ engine: 'mssql', own: sessionOver() }, '[dbo].[runs]', { failedSince: TIME, hungBefore: TIME }),
];
const FILTERS = [
  {},
  { id: 1, refno: 1n, refnoGroup: 1n, refnoTemplate: 1n, prx: 'a', login: 'a' },
  { states: ['N', 'D'], since: TIME, until: TIME, firma: ['a'], account: { code: 'SYS', isDefault: true } },
  { states: ['Y'], recipient: 'a@b', lastError: 'a', acknowledged: false, troubled: true, unexpiredAt: 1, origin: 'a' },
];

/** Exports that send nothing to the database. */
export const NOT_QUERIES = [
  ...['dead', 'stale', 'orphanLock', 'repeating', 'waiting', 'refused'],
  ...['asText', 'selectRow', 'namesOf', 'chunks', 'inChunks', 'kyselyOver', 'newAccountState', 'TaskRows'],
  ...['troubledIn', 'troubledInLog', 'troubledInView'],
  ...['openStore', 'migrationScripts', 'pendingScripts', 'requireSchema'],
];

export const CALLS = {
  insertAlert: [[{}, 1]],
  readAlert: [[1]],
  readOldestAlerts: [[]],
  countFailingAlerts: [[]],
  postponeAlert: [[{ id: 1, dueAt: 1, failures: 1 }]],
  deleteAlert: [[1]],

  idsOlderThan: TABLES.map((table) => [table, TIME]),
  nextId: TABLES.map((table) => [table, 1]),
  moveToArchive: [[TIME, 1, 2]],
  purgeBodies: [[TIME, 1, 2]],

  highestId: [[]],
  scanRange: [[EXPECTED, 0, 1]],
  scanWaiting: [[EXPECTED, 0, 1]],
  scanOpen: [[EXPECTED, 0, 1]],
  scanOwed: [[0, 1]],
  unfinishedIds: [[0, 1]],

  readDepths: [[]],
  countSent: [[['SYS'], 0, 1]],
  countDeadByAccount: [[0, 1]],
  countDeadByHour: [[0, 1]],
  readCauses: [[5]],

  readKeys: [[['a']]],
  insertKeys: [[[{ keyHash: 'a', bodyHash: 'a', sendId: 1, answer: null }]]],

  countHits: CONDITIONS.map((condition) => [condition]),
  firstHits: CONDITIONS.map((condition) => [condition, 5]),
  digestHits: CONDITIONS.map((condition) => [condition]),

  readMeta: [['owner']],
  writeMeta: [['owner', 'a']],
  readPlace: [[]],

  insertParts: [[[{ sendId: 1, seq: 0, kind: 'a', content: null }]]],
  readParts: [[IDS], [IDS, { kinds: ['a'] }]],
  deleteParts: [[IDS, ['a']]],
  storeBlobs: [[new Map([['new', Buffer.from('a')]])]],
  readBlob: [['a']],
  deleteUnusedBlobs: [['', 5]],

  readDue: [[{ ...EXPECTED, limit: 5 }], [{ ...EXPECTED, limit: 5, leastTriedFirst: true }]],
  hasDue: [['SYS', 1]],
  takeLease: [[IDS, 'a', 1]],
  readExpiredLeases: [[1]],
  releaseLeases: [[['a']]],

  readRecords: [[IDS]],
  forget: [[IDS]],
  saveChanges: [[[CHANGE, { ...CHANGE, isNew: true }]]],
  readHistory: [[1]],

  insertResult: [[{ code: 'a', checkedAt: 1 }]],
  setHandedOver: [[1, true]],
  listResults: [['a', 9, 5]],
  readLastNotice: [['a']],
  trimResults: [[1, 5]],

  countTroubled: TROUBLED.map((runs) => [runs]),
  readNewestTroubled: TROUBLED.map((runs) => [runs, 5]),
  readTroubledKeys: TROUBLED.map((runs) => [runs]),
  readLastViewStart: [['[dbo].[runs]', 'a']],

  insertRun: [[{ source: 'a', method: 'a', startedAt: 1 }]],
  endRun: [[1, { endedAt: 1, status: 'OK', error: null }]],
  readRun: [[1]],
  listRuns: [{}, { method: 'a', source: 'a', status: 'NG' }].map((filter) => [filter, 9, 5]),
  readOwnOpenRuns: [[]],
  readLastRun: [['a'], ['a', 'OK']],
  trimRuns: [[1, 5]],

  readSchedules: [[], ['rule']],
  readSchedule: [['rule', 'a']],
  deleteSchedule: [['rule', 'a']],
  saveSchedule: [[{ kind: 'rule', name: 'a', cron: 'a' }]],
  disableSchedules: [[]],

  findMessages: FILTERS.flatMap((filter) => ['whole', 'start', 'none'].map((body) => [filter, { limit: 5, body }])),
  countMessages: FILTERS.map((filter) => [filter, 1]),
  countMatching: FILTERS.map((filter) => [filter]),

  readSendRows: ['whole', 'start', 'none'].map((body) => [IDS, body]),
  confirmDeleted: [[IDS]],
  correctSendRows: [[IDS, { EMAIL: 'a', KONTO_MAIL: 'a' }]],

  readAccountStates: [[]],
  saveAccountState: [['SYS', {}]],

  countByAch: [[]],
  oldestWaiting: [[]],
  recentUses: [[5]],

  readTemplate: [[1n], [1n, 2]],
  readTemplateAt: [[1n, 1]],
  listTemplates: [undefined, 9n].map((before) => [before, 5]),
  insertTemplate: [[{ refnoTemplate: '1', version: 1, subject: 'a' }]],

  readUser: [['a']],
  deleteUser: [['a']],
  saveUser: [[{ login: 'a', name: 'a', email: 'a' }]],

  reportAlive: [[{ id: 'a', host: 'a', sends: 1, seenAt: 1 }]],
  readWorkers: [[1]],
  removeWorker: [['a']],
  trimWorkers: [[1]],
};

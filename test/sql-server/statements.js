// One line for each function that makes SQL: the arguments after the session or batch, once for each shape of SQL.
import { amend, newRecord, unchanged } from '../../src/domain/message.js';
import * as conditions from '../../src/services/erp-table/conditions.js';
import { saveChanges } from '../../src/services/erp-table/write-back.js';
import { newFile } from '../../src/services/ledger/content.js';
import { addMessages } from '../../src/services/ledger/new-messages.js';
import { NewId } from '../../src/store/batch.js';
import * as hits from '../../src/store/mail-hits.js';
import { SEARCHED } from '../../src/store/mentions.js';
import { sessionOver } from '../../src/store/mssql/session.js';
import { troubledInView } from '../../src/store/run-log-view.js';
import { troubledInLog } from '../../src/store/troubled-runs.js';

const IDS = [1, 2];
const TIME = '2027-01-01T00:00:00.000';
const { syntax } = sessionOver();
const OUT_OF_STEP = conditions.outOfStep(syntax, 'SYS', 1);
const LINE = { account: 'SYS', state: 'F', now: 1, limit: 5 };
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
  troubledInView({ engine: 'mssql', internal: sessionOver() }, '[dbo].[runs]', { failedSince: TIME, hungBefore: TIME }),
];
const FILTERS = [
  {},
  { id: 1, refno: 1n, refnos: [1n], refnoGroup: 1n, refnoTemplate: 1n, prx: 'a', login: 'a', address: 'a' },
  { states: ['N', 'D'], since: TIME, until: TIME, firma: ['a'], account: { code: 'SYS', isDefault: true } },
  {
    states: ['Y'],
    recipient: 'a@b',
    lastError: 'a',
    undelivered: false,
    acknowledged: false,
    troubled: true,
    unexpiredAt: 1,
    origin: 'a',
    orDiverted: true,
    safeToRequeue: true,
  },
];

/** Exports that send nothing to the database. */
export const NOT_QUERIES = [
  ...['dead', 'stale', 'orphanLock', 'repeating', 'waiting', 'refused'],
  ...['asText', 'kiedyOf', 'selectRow', 'selectRecord', 'namesOf', 'columnOf', 'companyOf', 'statesOf', 'kyselyOver'],
  ...[
    'chunks',

    'stateInSql',
    'joined',
    'conditions',
    'padded',
    'inLists',
    'readInLists',
    'TaskRows',
    'Batch',
    'Conflict',
    'NewId',
    'retryingConflicts',
  ],
  ...['troubledIn', 'troubledInLog', 'troubledInView'],
  ...['openStore', 'migrationScripts', 'pendingScripts', 'requireSchema'],
];

const RECORD = newRecord({ id: 1, kiedy: '', marks: '', account: 'SYS', domain: '', messageId: '<0.a@a>' }, 1);
const CHANGES = [
  { record: RECORD, events: [], replaces: RECORD, addresses: ['a'] },
  amend(unchanged(RECORD), { state: 'R' }, 2),
  amend(unchanged(RECORD), { writeBackPending: 1 }, 2, { event: 'sent' }),
];
const ENTRY = {
  row: {},
  record: RECORD,
  addresses: ['a'],
  files: [newFile('attachment', Buffer.from('a'))],
  texts: [],
  events: [{ event: 'dead' }],
};
const update = (table, keys, fields) => ({ kind: 'update', table, keys, fields, rows: [{}] });

/** The services that put steps of their own into a batch, each in one request and in many. */
export const BATCHES = [1, 1000].flatMap((count) => [
  (batch) => addMessages(batch, Array(count).fill(ENTRY)),
  (batch) => saveChanges(batch, Array(count).fill(CHANGES).flat()),
  (batch) => batch.add({ kind: 'check rows', rows: Array(count).fill({}) }),
  (batch) => batch.add(update('outbox_event', ['sendId', 'seq'], ['data'])),
  (batch) => batch.add(update('outbox_key', ['keyHash'], ['company'])),
]);

export const CALLS = {
  insertAlert: [[{}, 1]],
  readAlert: [[1]],
  readOldestAlerts: [[]],
  countFailingAlerts: [[]],
  reserveAlert: [[{ id: 1, dueAt: 1 }, 2]],
  postponeAlert: [[{ id: 1, dueAt: 1, failures: 1 }]],
  deleteAlert: [[1]],

  idsOlderThan: TABLES.map((table) => [table, TIME]),
  nextId: TABLES.map((table) => [table, 1]),
  moveToArchive: [[IDS, conditions.isArchivable(syntax, '_send', TIME)]],
  deleteArchived: [[TIME, 1, 2]],
  purgeBodies: [[TIME, 1, 2]],

  highestId: [[]],
  scanRange: [
    OUT_OF_STEP,
    conditions.UNFINISHED,
    conditions.NEWLY_WAITING,
    conditions.isArchivable(syntax, 's', TIME),
  ].map((condition) => [condition, 0, 1]),
  scanWaiting: [[OUT_OF_STEP, 0, 1]],
  scanNewestWaiting: [[conditions.NOT_PICKED_UP, 1]],
  scanRecords: [
    ['open', OUT_OF_STEP, 0, 1],
    ['write-back pending', conditions.ANY, 0, 1],
    ['all', conditions.ROW_IS_MISSING, 0, 1],
  ],
  findEveryRow: [[conditions.UNFINISHED_BY_INDEX, 0, 1]],

  readDepths: [[]],
  countSent: [[['SYS'], 0, 1]],
  countOpenDeaths: [['SYS', 1]],
  countDoubted: [['SYS', 1, 1]],
  countDeadByHour: [[0, 1]],
  readCauses: [[5]],

  readHistory: [[IDS]],
  readFeedEnd: [[]],
  countDeaths: [[0, 1, 0]],
  readFeedStart: [[]],
  readFeed: [{}, { types: ['a'], companies: ['a'], origin: 'a' }].map((filter) => [
    filter,
    { after: 0, end: 9, limit: 5 },
  ]),
  readFeedAt: [[IDS]],
  trimFeed: [[9, 5]],
  dropForgottenRecipients: [[0, 1]],

  readCursor: [['a']],
  insertCursor: [['a', '{}']],
  updateCursor: [[{ name: 'a', version: 1, holder: 'a', progress: '{}' }]],

  readSuppressions: [[['a']]],
  hasSuppressions: [['']],
  listSuppressions: [{}, { addressHash: 'a', scope: 'a' }].map((filter) => [filter, 9, 5]),
  deleteSuppressions: [[IDS]],
  insertSuppressions: [[[{ scope: '' }]]],

  readKeys: [[['a']]],
  readKeysOf: [[IDS]],
  deleteKey: [[{ keyHash: 'a', sendId: 1 }]],
  trimTokens: [[1, 5]],
  insertKeys: [[[{ keyHash: 'a', sendId: 1 }]]],

  countHits: CONDITIONS.map((condition) => [condition]),
  firstHits: CONDITIONS.map((condition) => [condition, 5]),
  digestHits: CONDITIONS.map((condition) => [condition]),

  readMeta: [['owner']],
  writeMeta: [
    ['owner', 'a'],
    ['owner', 'a', { value: 'b' }],
  ],

  readParts: [[IDS], [IDS, { kinds: ['a'] }]],
  readPartKinds: [[IDS]],
  deleteParts: [[IDS], [IDS, ['a']]],
  storeBlobs: [[new Map([['new', Buffer.from('a')]])]],
  readBlob: [['a']],
  findUnusedBlobs: [['', 5]],
  deleteUnusedBlobs: [[['a']]],

  readDue: [
    [LINE],
    [{ ...LINE, leastTriedFirst: true, exceptDomains: ['a'], exceptFailedOn: 'a' }],
    [{ ...LINE, newestOfPriority: 1, onlyDomain: 'a', onlyFailedOn: 'a' }],
  ],
  readUndecided: [['SYS', 1, 5]],
  readLeasesOutside: [[1, 2]],
  readLeased: [[['a']]],

  readRecords: [[IDS]],
  readRecordsAfter: [[1, 5]],
  countRecordsAfter: [[1]],
  deleteMessages: [[IDS]],
  readIndexedAddresses: [[IDS]],
  readResends: [[RECORD]],
  readByClientMessageId: [[['a']]],

  measureStaged: [[IDS]],
  findStaged: [[5]],
  readStagedFiles: [[IDS]],
  readStagedTexts: [[IDS]],
  deleteStaged: [[[{ id: 1, files: 1, texts: 1 }]]],

  insertAudit: [[[{ actor: 'a' }]]],
  beginAudit: [[{ actor: 'a' }]],
  updateAudit: [[1, '{}']],
  listAudit: [{}, { actor: 'a', action: 'a', target: 'a' }].map((filter) => [filter, 9, 5]),
  trimAudit: [[9, 5]],

  findMentioning: Object.keys(SEARCHED).map((table) => [table, ['a']]),
  rewriteMentions: ['outbox_feed', 'outbox_suppression'].map((table) => [
    table,
    { places: IDS, texts: ['a'], keys: SEARCHED[table].slice(0, 1) },
    () => 'b',
  ]),
  findAddressed: [['a']],
  deleteAddressed: [[1, 'a']],
  rewriteRow: TABLES.map((table) => [table, { ID_SEND: 1, KIEDY: TIME }, { SUBJECT: '' }]),

  insertResult: [[{ code: 'a', checkedAt: 1 }, new NewId()]],
  setHandedOver: [[1, true]],
  listResults: [['a', 9, 5]],
  readLastNotice: [['a']],
  trimResults: [[1, 5]],

  countTroubled: TROUBLED.map((runs) => [runs]),
  readNewestTroubled: TROUBLED.map((runs) => [runs, 5]),
  readTroubledKeys: TROUBLED.map((runs) => [runs]),
  readLastViewStart: [['[dbo].[runs]', 'a']],

  insertRun: [[{ source: 'a', method: 'a', startedAt: 1 }]],
  endRun: [null, 1].map((endedAt) => [
    { id: 1, endedAt },
    { endedAt: 1, status: 'OK', error: null },
  ]),
  readRun: [[1]],
  listRuns: [{}, { method: 'a', source: 'a', status: 'NG' }].map((filter) => [filter, 9, 5]),
  readOwnOpenRuns: [[]],
  readLastRun: [['a'], ['a', 'OK']],
  trimRuns: [
    [1, 5],
    [1, 5, { ofAnyKind: true }],
  ],

  readSchedules: [[], ['rule']],
  readSchedule: [['rule', 'a']],
  guardSchedules: [[]],
  deleteSchedule: [['rule', 'a']],
  insertSchedule: [[{ kind: 'rule', name: 'a', cron: 'a' }]],
  updateSchedule: [[{ kind: 'rule', name: 'a' }, { enabled: 0 }]],

  findMessages: FILTERS.flatMap((filter) => ['whole', 'start', 'none'].map((body) => [filter, { limit: 5, body }])),
  countMessages: FILTERS.map((filter) => [filter, 1]),
  countMatching: FILTERS.map((filter) => [filter]),

  readSendRows: ['whole', 'start', 'none'].map((body) => [IDS, body]),
  readPartsToSend: [[IDS]],
  readEveryRow: TABLES.map((table) => [table, IDS]),
  confirmDeleted: [[IDS]],
  correctSendRows: [[IDS, { EMAIL: 'a', KONTO_MAIL: 'a' }]],

  readAccounts: [[['SYS', "O'@1"]]],
  readAccountStates: [[]],
  saveAccount: [undefined, 1].map((version) => ['SYS', {}, version]),

  countByAch: [[]],
  oldestWaiting: [[]],
  recentUses: [[5]],

  readTemplate: [[1n], [1n, 2]],
  readTemplateAt: [[1n, 1]],
  listTemplates: [undefined, 9n].map((before) => [before, 5]),
  findMentions: [['1']],
  insertTemplate: [[{ refnoTemplate: '1', version: 1, subject: 'a', files: [{ blobHash: 'a' }] }]],

  readUsers: [[]],
  readUser: [['a']],
  deleteUser: [['a']],
  saveUser: [[{ login: 'a', name: 'a', email: 'a' }]],

  reportAlive: [[{ id: 'a', host: 'a', sends: 1, seenAt: 1, report: {} }]],
  readWorkers: [[1, 1]],
  removeWorker: [['a']],
  trimWorkers: [[1]],
};

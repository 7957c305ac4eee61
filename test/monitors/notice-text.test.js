import { expect, test } from 'vitest';
import { LANGUAGES } from '../../src/locale.js';
import { sampleFacts, writeNotice } from '../../src/services/monitors/notice.js';
import { DEFAULT_THRESHOLDS } from '../../src/services/monitors/rules.js';
import { numbers, setUpIdle } from '../support/watching.js';

const NOW = Date.parse('2027-03-01T17:30:00Z');
const CONDITIONS = {
  MAILQ_STUCK: ['orphan_lock', 'stale', 'dead'],
  SKD_HEALTH: ['failed', 'hung'],
  SEND_REPEAT: ['repeating', 'waiting'],
  SKD_MISSED: ['missed'],
  MAIL_REFUSED: ['refused', 'bounced'],
};
const write = (code, language, facts = { ...sampleFacts(CONDITIONS[code], NOW), isTest: false }) =>
  writeNotice({ code, language, thresholds: DEFAULT_THRESHOLDS[code] }, facts, 'Asia/Taipei', NOW);
const headings = ({ html }) => [...html.matchAll(/<th [^>]*>(.*?)<\/th>/g)].map(([, text]) => text);

test('in Chinese, the two original rules keep their subjects, summaries and columns', () => {
  const mail = write('MAILQ_STUCK', 'zh-TW');
  expect(mail.subject).toBe('【郵件佇列卡件通知】2027-03-02　卡件共 3 筆');
  expect(headings(mail)).toEqual(['pkid', '狀況', '收件人', '主旨', '重試/上限', '建立時間', '最後錯誤']);
  expect(mail.html).toMatch(/檢查時間：2027-03-02 01:30:00.*滯留門檻.*卡件筆數：<strong style="color:#d92d20">3</);
  expect(mail.text).toMatch(/1\. 孤兒鎖.*\n2\. 滯留.*\n3\. 死信/);

  const runs = write('SKD_HEALTH', 'zh-TW');
  expect(runs.subject).toBe('【排程健康監控通知】2027-03-02　排程異常共 2 筆');
  expect(headings(runs)).toEqual(['狀況', '排程方法', '參數1', '開始時間', '結束時間', '狀態']);
  expect(runs.text).toMatch(/回看.*24\n卡死門檻.*60\n異常排程筆數：2\n.*1\. 執行失敗.*\n2\. 執行中卡住/s);
});

test.each(LANGUAGES)('every rule has all its words in %s', (language) => {
  for (const [code, conditions] of Object.entries(CONDITIONS)) {
    const { subject, html, text } = write(code, language);
    expect(subject + html + text).not.toMatch(/undefined|null|NaN/);
    expect(html.match(/<li /g)).toHaveLength(conditions.length);
  }
});

test('a subject is cut at 50 characters and an error at 80, and markup stays text', () => {
  const [sample] = sampleFacts(['dead'], NOW).hits;
  const hit = {
    ...sample,
    to: '"<img src=x>" <a@example.test>',
    subject: '😊'.repeat(51),
    lastError: `a\r\n${'e'.repeat(90)}`,
  };
  const { html } = write('MAILQ_STUCK', 'en', { counts: { dead: 1 }, hits: [hit] });
  expect(html).toContain(`>${'😊'.repeat(50)}<`);
  expect(html).toContain(`>a ${'e'.repeat(78)}<`);
  expect(html).not.toContain('<img');
});

test('100,000 hits give a short mail with the true count, and 500 hits in the API', async () => {
  const { api, database } = await setUpIdle('sqlite');
  await database.query(`insert into outbox_run (source, method, param1, startedAt, endedAt, status)
    select 'erp', 'TWORK_AUTO_AR_OVERDUE', n, ${Date.now()} - n, ${Date.now()}, 'NG' from ${numbers(5)}`);
  const { total, hits } = await api.read('/v1/monitors/SKD_HEALTH');
  expect([total, hits.length, hits[0].param1]).toEqual([100_000, 500, '1']);

  await api.ok(api.put('/v1/monitors/SKD_HEALTH', { recipients: 'it@example.test' }));
  await api.ok(api.post('/v1/monitors/SKD_HEALTH/run'));
  const { subject, html } = await api.message(1);
  expect(subject).toMatch(/: 100000$/);
  expect(html).toContain('Failed (100000)<br>The first 100 of 100000 are listed.');
  expect(html.length).toBeLessThan(50_000);
});

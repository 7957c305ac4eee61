// The one look of the service's own mail. Styles are inline, since mail programs drop style sheets.
import { escapeHtml } from '../text.js';

export type Cell = string | number | null;

const FONT = "font-family:-apple-system,'Segoe UI','Microsoft JhengHei','PingFang TC',Roboto,Arial,sans-serif";
const CELL = 'padding:6px 10px;border-bottom:1px solid #e2e5ea;vertical-align:top';

const textOf = (cell: Cell): string => escapeHtml(String(cell ?? '')).replace(/\r?\n/g, '<br>');

export const page = (title: string, body: string, language = 'en'): string =>
  `<!doctype html><html lang="${language}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width"></head>` +
  `<body style="margin:0;padding:20px;background:#ffffff;color:#1c2430;font-size:14px;line-height:1.5;${FONT}">` +
  `<h1 style="margin:0 0 12px;font-size:19px">${escapeHtml(title)}</h1>${body}` +
  '<p style="margin:24px 0 0;color:#667085;font-size:12px">ERP Outbox</p></body></html>';

export const paragraph = (html: string): string => `<p style="margin:12px 0">${html}</p>`;

export const alarming = (text: string): string => `<strong style="color:#d92d20">${escapeHtml(text)}</strong>`;

export function table(columns: string[], rows: Cell[][]): string {
  const head = columns.map(
    (column) => `<th style="${CELL};background:#f2f4f7;text-align:left;white-space:nowrap">${textOf(column)}</th>`,
  );
  const cell = (value: Cell): string =>
    `<td style="${CELL}${typeof value === 'number' ? ';text-align:right' : ''}">${textOf(value)}</td>`;
  const body = rows.map((row) => `<tr>${row.map(cell).join('')}</tr>\n`);
  return `<table style="border-collapse:collapse;font-size:13px"><tr>${head.join('')}</tr>\n${body.join('')}</table>`;
}

export const steps = (title: string, items: string[]): string =>
  `<h2 style="margin:20px 0 6px;font-size:15px">${escapeHtml(title)}</h2>` +
  `<ol style="margin:0;padding-left:22px;max-width:720px">${items.map((item) => `<li style="margin:4px 0">${escapeHtml(item)}</li>`).join('')}</ol>`;

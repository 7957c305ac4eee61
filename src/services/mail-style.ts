// The one look of the service's own mail. Styles are inline, since mail programs drop style sheets.
import { escapeHtml } from '../text.js';

/** `number` is one that is written out already. */
export type Cell = string | number | null | { number: string };

const FONT = "font-family:-apple-system,'Segoe UI','Microsoft JhengHei','PingFang TC',Roboto,Arial,sans-serif";

const textOf = (cell: Cell): string =>
  escapeHtml(String(typeof cell === 'object' ? (cell?.number ?? '') : cell)).replace(/\r?\n/g, '<br>');

export const page = (title: string, body: string, language = 'en'): string =>
  `<!doctype html><html lang="${language}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width"></head>` +
  `<body style="margin:0;padding:20px;background:#ffffff;color:#1c2430;font-size:14px;line-height:1.5;${FONT}">` +
  `<h1 style="margin:0 0 12px;font-size:19px">${escapeHtml(title)}</h1>${body}` +
  '<p style="margin:24px 0 0;color:#667085;font-size:12px">ERP Outbox</p></body></html>';

export const paragraph = (html: string): string => `<p style="margin:12px 0">${html}</p>`;

export const alarming = (text: string): string => `<strong style="color:#d92d20">${escapeHtml(text)}</strong>`;

function layoutOf(value: Cell): string {
  if (typeof value !== 'string') return value === null ? '' : ' align="right"';
  // A narrow column would break dates and short Chinese words, and one long word would push columns out of sight.
  if (/^\d{4}-\d\d-\d\d( [\d:.]+)?$|^\p{Script=Han}{2,6}$/u.test(value)) return ' nowrap';
  return /[!-~]{24}/.test(value) ? ' style="word-break:break-word;min-width:130px"' : '';
}

const cell = (value: Cell): string => `<td${layoutOf(value)}>${textOf(value)}</td>`;

/** Styled by the table's attributes: a style on each cell would make a report several times its size. */
export function table(columns: string[], rows: Cell[][]): string {
  const head = columns.map((column) => `<th align="left" nowrap>${textOf(column)}</th>`);
  const body = rows.map((row) => `<tr>${row.map(cell).join('')}</tr>\n`);
  return (
    '<table border="1" bordercolor="#d0d5dd" cellpadding="6" cellspacing="0" style="border-collapse:collapse;font-size:13px">' +
    `<thead><tr bgcolor="#f2f4f7">${head.join('')}</tr></thead>\n<tbody valign="top">${body.join('')}</tbody></table>`
  );
}

export const steps = (title: string, items: string[]): string =>
  `<h2 style="margin:20px 0 6px;font-size:15px">${escapeHtml(title)}</h2>` +
  `<ol style="margin:0;padding-left:22px;max-width:720px">${items.map((item) => `<li style="margin:4px 0">${escapeHtml(item)}</li>`).join('')}</ol>`;

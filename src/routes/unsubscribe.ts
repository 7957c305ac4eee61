// The only pages that recipients see. They need no key and nothing else of the service, so a proxy can expose them alone.

import { type Language, languageOf } from '../locale.js';
import type { Core } from '../services/core.js';
import { readToken } from '../services/delivery/unsubscribe-links.js';
import { unsubscribe } from '../services/feedback/unsubscribe.js';
import { escapeHtml } from '../text.js';
import { PUBLIC } from './access.js';
import type { Api } from './api.js';

interface Words {
  question(list: string): string;
  button: string;
  done(list: string): string;
  unknown: string;
}

const WORDS: Record<Language, Words> = {
  en: {
    question: (list) => `Do you want to stop receiving “${list}”?`,
    button: 'Unsubscribe',
    done: (list) => `You will no longer receive “${list}”.`,
    unknown: 'This link is not valid. Check that all of it was copied from the message.',
  },
  pl: {
    question: (list) => `Czy chcesz zrezygnować z wiadomości „${list}”?`,
    button: 'Wypisz się',
    done: (list) => `Nie będziesz już otrzymywać wiadomości „${list}”.`,
    unknown: 'Ten link jest nieprawidłowy. Sprawdź, czy został skopiowany z wiadomości w całości.',
  },
  'zh-TW': {
    question: (list) => `您要停止接收「${list}」嗎？`,
    button: '取消訂閱',
    done: (list) => `您將不再收到「${list}」。`,
    unknown: '此連結無效。請確認已從郵件中完整複製。',
  },
};

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy':
    "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
  'x-robots-tag': 'noindex',
};

export async function unsubscribeRoutes(api: Api, core: Core): Promise<void> {
  const language = languageOf(core.config.locale);
  const words = WORDS[language];
  const show = (text: string, more = ''): string =>
    `<!doctype html><html lang="${language}"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${words.button}</title>` +
    `<body style="font:1.1rem/1.5 system-ui,sans-serif;max-width:32rem;margin:4rem auto;padding:0 1rem"><p>${escapeHtml(text)}</p>${more}</body></html>`;
  const form = `<form method="post"><button name="List-Unsubscribe" value="One-Click" style="font:inherit;padding:.5rem 1.5rem">${words.button}</button></form>`;

  await api.register(async (pages) => {
    // The token says everything, so the form is not read.
    pages.removeAllContentTypeParsers();
    pages.addContentTypeParser('*', { parseAs: 'buffer', bodyLimit: 16 * 1024 }, async () => undefined);
    pages.route<{ Params: { token: string } }>({
      method: ['GET', 'POST'],
      url: '/unsubscribe/:token',
      config: PUBLIC,
      async handler({ method, params }, reply) {
        const subscription = readToken(core, params.token);
        if (!subscription) return reply.code(404).headers(HEADERS).send(show(words.unknown));
        // Scanners follow links, so a GET changes nothing.
        if (method !== 'POST') return reply.headers(HEADERS).send(show(words.question(subscription.list), form));
        await unsubscribe(core, subscription, Date.now());
        return reply.headers(HEADERS).send(show(words.done(subscription.list)));
      },
    });
  });
}

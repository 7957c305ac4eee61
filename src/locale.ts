import { invalid } from './errors.js';
import { quote } from './text.js';

/** The languages in which the service writes its own words. */
export const LANGUAGES = ['en', 'pl', 'zh-TW'] as const;
export type Language = (typeof LANGUAGES)[number];

/** A tag that `Intl` knows, in its usual spelling. */
export function readLocale(field: string, typed: string): string {
  const tag = typed.trim().replaceAll('_', '-');
  try {
    const [locale] = Intl.NumberFormat.supportedLocalesOf(tag);
    if (locale) return locale;
  } catch {
    // A malformed tag gets the same answer as an unknown one.
  }
  throw invalid(field, `${quote(typed)} is not a locale such as en, pl or zh-TW`);
}

export function languageOf(locale: string): Language {
  const { language, script } = new Intl.Locale(locale).maximize();
  if (language === 'pl') return 'pl';
  return script === 'Hant' ? 'zh-TW' : 'en';
}

export const decimalMarkOf = (locale: string): '.' | ',' =>
  new Intl.NumberFormat(locale).format(0.5).includes(',') ? ',' : '.';

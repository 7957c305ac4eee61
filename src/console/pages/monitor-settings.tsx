import { putOver } from '../client/api.js';
import { useDraft } from '../client/drafts.js';
import type { Evaluation, Rule } from '../client/types.js';
import type { Load } from '../client/use-load.js';
import { addressLine } from '../format.js';
import { Editor } from '../parts/editor.js';
import { Check, Input, Select, ZonedInput } from '../parts/fields.js';
import type { Values } from '../parts/form.js';
import { links, urls } from '../route.js';
import { thresholdLabel } from './rules.js';

const LANGUAGES: Record<Rule['language'], string> = { en: 'English', pl: 'Polski', 'zh-TW': '繁體中文' };

const valuesOf = ({ enabled, recipients, cron, language, suppressHours, thresholds }: Evaluation): Values => ({
  enabled: enabled ? 'true' : '',
  recipients: addressLine(recipients),
  cron,
  language,
  suppressHours: String(suppressHours),
  ...Object.fromEntries(Object.entries(thresholds).map(([name, value]) => [`thresholds.${name}`, String(value)])),
});

export function MonitorSettings({ rule, load }: { rule: Evaluation; load: Load<Evaluation> }) {
  const draft = useDraft(links.monitor(rule.code), valuesOf(rule), rule.etag);
  const thresholds = Object.keys(rule.thresholds);

  async function save(): Promise<string> {
    const values = draft.content;
    const body = {
      enabled: Boolean(values.enabled),
      recipients: values.recipients?.trim() || [],
      cron: values.cron,
      language: values.language,
      suppressHours: Number(values.suppressHours),
      thresholds: Object.fromEntries(thresholds.map((name) => [name, Number(values[`thresholds.${name}`])])),
    };
    const saved = await draft
      .save((etag) => putOver<Pick<Evaluation, 'etag'>>(etag, urls.monitor(rule.code), body))
      .finally(load.reload);
    load.replace({ ...rule, ...saved });
    return `Saved the monitor ${rule.code}.`;
  }

  return (
    <Editor title="Settings" draft={draft} onSave={save}>
      <Check name="enabled" label="Give notices" />
      <Input name="recipients" label="Recipients" hint="Addresses separated by semicolons." />
      <ZonedInput name="cron" label="Cron" hint="When the rule is checked." required />
      {thresholds.map((name) => (
        <Input key={name} type="number" name={`thresholds.${name}`} label={thresholdLabel(name)} required />
      ))}
      <Input type="number" name="suppressHours" label="Remind after (hours)" required />
      <Select name="language" label="Language" options={Object.entries(LANGUAGES)} />
    </Editor>
  );
}

import { useMe } from '../client/rights.js';
import type { Account, Health } from '../client/types.js';
import { useLoad } from '../client/use-load.js';
import { Select } from './fields.js';

interface Props {
  name?: string;
  label?: string;
  /** What it means to choose none. */
  none?: string;
  required?: boolean;
}

/** The accounts that the key may send from. Their codes come from /health, which a key of one company may read too. */
export function AccountField({
  name = 'account',
  label = 'Send from account',
  none = 'The same as before',
  required,
}: Props) {
  const all = useLoad<Health>('health').data?.checks.accounts.accounts as Pick<Account, 'code'>[] | undefined;
  const codes = useMe().accounts ?? all?.map(({ code }) => code) ?? [];
  return (
    <Select
      name={name}
      label={label}
      required={required}
      options={[['', required ? 'Choose one' : none], ...codes.map((code): [string, string] => [code, code])]}
    />
  );
}

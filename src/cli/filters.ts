export interface FilterOptions {
  state?: string;
  undelivered?: boolean;
  onAccount?: string;
}

/** The filter for an account is not `--account`, which says where to send from. */
export const filterOf = ({ onAccount, ...rest }: FilterOptions) => ({
  ...rest,
  ...(onAccount !== undefined && { account: onAccount }),
});

// Every rule under which the check reports a finding.
import { FINDING_RULES } from '../../../abi/findings.js';
import { PROGRAM_RULES } from '../../../cudart/rules.js';

/** The kinds of `KernelError` that the simulator has no rule for, since a GPU reports them too. */
const RUNTIME_RULES = {
  overflow: { description: 'An integer result does not fit its type.' },
  limit: { description: 'A launch exceeds a capacity.' },
  timeout: { description: 'A launch exceeds its timeout.' },
  aborted: { description: 'A launch is aborted.' },
};

export const RULES: Readonly<Record<string, { readonly description: string }>> = {
  ...FINDING_RULES,
  ...PROGRAM_RULES,
  ...RUNTIME_RULES,
};

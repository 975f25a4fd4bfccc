// Decides which findings fail a check, by `--strict` and the suppression file.
import { basename } from 'node:path';
import { EXTERNAL_PTX_FILE, type FindingRecord } from '../../../internal.js';
import { isFile, readSource } from '../../../transform/files.js';
import { UsageError, type CheckOptions } from '../options.js';
import { RULES } from './rules.js';

interface Suppression {
  /** A rule's name, or `*`. */
  readonly rule: string;
  readonly pattern: string;
}

function parseSuppressions(file: string): Suppression[] {
  if (!isFile(file)) throw new UsageError(`There is no suppression file ${file}.`);
  return readSource(file)
    .split(/\r\n?|\n/)
    .flatMap((line, index) => {
      const text = line.replace(/(?:^|\s)#.*/, '').trim();
      if (text === '') return [];
      const [rule, pattern] = text.split(/:(.*)/, 2).map((part) => part.trim());
      if (!pattern)
        throw new UsageError(
          `${file}:${index + 1}: expected RULE:PATTERN, such as race:sum.cu:5, not "${text}".`,
        );
      if (rule === '*' || Object.hasOwn(RULES, rule)) return { rule, pattern: pattern.normalize() };
      throw new UsageError(
        `${file}:${index + 1}: there is no rule "${rule}". The rules are ${Object.keys(RULES).join(', ')}.`,
      );
    });
}

/** Whether all of `text` matches `pattern`, in which `*` stands for any characters. */
function matchesWildcards(text: string, pattern: string): boolean {
  const [first, ...rest] = pattern.split('*');
  const last = rest.pop();
  if (last === undefined) return text === first;
  let index = first.length;
  for (const part of rest) {
    if (!text.includes(part, index)) return false;
    index = text.indexOf(part, index) + part.length;
  }
  return text.startsWith(first) && text.slice(index).endsWith(last);
}

function matchesSuppression(finding: FindingRecord, { rule, pattern }: Suppression): boolean {
  if (rule !== '*' && rule !== finding.rule) return false;
  const { calls, accesses } = finding;
  const names = [...calls.map((call) => call.function), ...accesses.flatMap(({ kernel }) => kernel ?? [])];
  const paths = [...calls, ...accesses].flatMap(({ file, line }) => [file, `${file}:${line}`]);
  return (
    names.some((name) => matchesWildcards(name, pattern)) ||
    paths.some((path) =>
      matchesWildcards(`/${path.replaceAll('\\', '/').normalize()}`, `*/${pattern.replace(/^\.\//, '')}`),
    )
  );
}

/** Returns the line of a suppression file that matches `finding`. */
export function formatSuppression({ rule, file, line, calls }: FindingRecord): string {
  return `${rule}:${line > 0 && file !== EXTERNAL_PTX_FILE ? `${basename(file)}:${line}` : calls[0].function}`;
}

export class FindingPolicy {
  readonly #isStrict: boolean;
  readonly #suppressions: readonly Suppression[];
  readonly #resolveFinding: (finding: FindingRecord) => FindingRecord;

  /** `resolveFinding` gives a finding the file names that the report will show. */
  constructor(
    { strict = false, suppressions }: CheckOptions,
    resolveFinding: (finding: FindingRecord) => FindingRecord,
  ) {
    this.#isStrict = strict;
    this.#suppressions = suppressions === undefined ? [] : parseSuppressions(suppressions);
    this.#resolveFinding = resolveFinding;
  }

  isSuppressed(finding: FindingRecord): boolean {
    return this.#suppressions.some((suppression) =>
      matchesSuppression(this.#resolveFinding(finding), suppression),
    );
  }

  /** Returns `finding` with the severity that it has in this check. */
  applySeverity(finding: FindingRecord): FindingRecord {
    return this.#isStrict ? { ...finding, severity: 'error' } : finding;
  }

  isError(finding: FindingRecord): boolean {
    return this.applySeverity(finding).severity === 'error' && !this.isSuppressed(finding);
  }
}

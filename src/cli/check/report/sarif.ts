// Converts a verdict to SARIF 2.1.0, which code scanning services read.
import { createRequire } from 'node:module';
import { relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stripVTControlCharacters } from 'node:util';
import type { SourcePosition } from '../../../abi/device-function.js';
import type { FindingRecord } from '../../../internal.js';
import { isInsideDirectory } from '../../../transform/files.js';
import { RULES } from './rules.js';
import type { Verdict } from './verdict.js';

const SCHEMA = 'https://json.schemastore.org/sarif-2.1.0.json';

/** A file under the working directory gets a relative URI, which a service resolves in the repository. */
function formatUri(file: string): string {
  const path = resolve(file);
  if (!isInsideDirectory(process.cwd(), path)) return pathToFileURL(path).href;
  return relative(process.cwd(), path).split(sep).map(encodeURIComponent).join('/');
}

function createLocation({ file, line, column }: SourcePosition): object {
  const region = line > 0 ? { startLine: line, startColumn: column } : undefined;
  return { physicalLocation: { artifactLocation: { uri: formatUri(file) }, region } };
}

/** Returns the first paragraph of `report`. In SARIF, square brackets delimit links. */
function createMessage(report: string): object {
  return {
    text: stripVTControlCharacters(report)
      .split('\n\n', 1)[0]
      .replaceAll(/[[\]\\]/g, '\\$&'),
  };
}

function createResult(finding: FindingRecord): object {
  const { rule, severity, message, accesses, allocation } = finding;
  const related = [...accesses, ...(allocation ? [{ ...allocation, action: 'allocation' }] : [])];
  return {
    ruleId: rule,
    level: severity,
    message: createMessage(message),
    locations: [createLocation(finding)],
    relatedLocations: related.map((each, id) => ({
      id,
      ...createLocation(each),
      message: { text: each.action },
    })),
  };
}

/** Suppressed findings are left out, since a service may show a result even if it is marked as suppressed. */
export function createSarifLog(verdict: Verdict): object {
  const { version } = createRequire(import.meta.url)('../../../../package.json') as { version: string };
  const { findings = [] } = verdict;
  const rules = [...new Set(findings.map(({ rule }) => rule))].map((id) => ({
    id,
    shortDescription: { text: RULES[id].description },
  }));
  // An error of the check, an exit status or a timeout has no location, so it cannot be a result.
  const outcome = verdict.status === 'failed' ? verdict.failure : verdict;
  const notifications =
    'message' in outcome && !('id' in outcome)
      ? [{ level: 'error', message: createMessage(outcome.message) }]
      : [];
  const run = {
    tool: { driver: { name: 'Warpstep', version, rules } },
    invocations: [
      { executionSuccessful: notifications.length === 0, toolExecutionNotifications: notifications },
    ],
    results: findings.map(createResult),
  };
  return { $schema: SCHEMA, version: '2.1.0', runs: [run] };
}

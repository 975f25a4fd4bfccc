// The JSON file that a run of the benchmark writes.
import { fileURLToPath } from 'node:url';
import type { Row } from './report.js';

export const DEFAULT_RESULTS_FILE = fileURLToPath(new URL('results.json', import.meta.url));

export interface SuiteResults {
  readonly seconds: number;
  readonly tables: Record<string, Row[]>;
  readonly failures: string[];
}

export interface Results {
  readonly date: string;
  readonly suites: Record<string, SuiteResults>;
}

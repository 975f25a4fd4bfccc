// The inputs of the suites: a generated graph, and the files in WARPSTEP_DATA.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readGraph, createStreetGrid, type Graph } from '../examples/graph.js';
import { tryMeasurement } from './report.js';

const STREET_GRID_SIDE = 384;
const UNWEIGHTED_GRAPH_FILE = /^(roads-.*|email-Enron)\.mtx(\.gz)?$/;

/** Returns the files in WARPSTEP_DATA whose names match `pattern`, or none if that variable is not set. */
export function listDataFiles(pattern: RegExp): { name: string; path: string }[] {
  const directory = process.env.WARPSTEP_DATA;
  if (!directory) return [];
  const names = readdirSync(directory).filter((name) => pattern.test(name));
  if (names.length === 0)
    throw new Error(`WARPSTEP_DATA (${directory}) contains no file that matches ${pattern}`);
  return names.toSorted().map((name) => ({ name, path: join(directory, name) }));
}

/** Calls `compare` with a generated graph, and with each graph in WARPSTEP_DATA whose name matches `pattern`. */
export async function forEachGraph(
  loop: string,
  compare: (input: string, graph: Graph) => Promise<void>,
  pattern = UNWEIGHTED_GRAPH_FILE,
): Promise<void> {
  await compare(`${STREET_GRID_SIDE} x ${STREET_GRID_SIDE} streets`, createStreetGrid(STREET_GRID_SIDE));
  for (const { name, path } of listDataFiles(pattern))
    await tryMeasurement(`${loop}, ${name}`, () => compare(name, readGraph(path)));
}

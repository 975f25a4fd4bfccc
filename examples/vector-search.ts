// Vector search in f16 behind an HTTP handler on loopback: warpstep run examples/vector-search.ts [--serve]
import { deepStrictEqual } from 'node:assert';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { openDevice } from 'warpstep';
import { InputError, runMain } from './input-error.js';
import { createSeededRandom } from './random.js';
import { createSearchServer, type Match } from './vector-search/server.js';

const [DIMENSIONS, K] = [32, 3];

function searchOnHost(embeddings: Float16Array, query: number[]): Match[] {
  const matches = Array.from({ length: embeddings.length / DIMENSIONS }, (_, document) => ({
    document,
    score: query.reduce((sum, value, axis) => sum + value * embeddings[document * DIMENSIONS + axis], 0),
  }));
  return matches.sort((a, b) => b.score - a.score).slice(0, K);
}

await runMain(async (args) => {
  if (args.some((argument) => argument !== '--serve'))
    throw new InputError('usage: warpstep run examples/vector-search.ts [--serve]');
  const device = openDevice();
  const documentCount = device.kind === 'cuda' ? 200_000 : 300;
  const drawRandom = createSeededRandom(1);
  // Multiples of 1/64 make every score exact in f32, so that the comparison below needs no tolerance.
  const drawCoordinate = (): number => Math.floor(128 * drawRandom() - 64) / 64;
  const embeddings = new Float16Array(documentCount * DIMENSIONS).map(drawCoordinate);

  const server = createSearchServer({ embeddings: device.array(embeddings), dimensions: DIMENSIONS });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  if (args.length > 0) return console.log(`POST { "queries": [[${DIMENSIONS} numbers]], "k": 10 } to ${url}`);

  await using _closing = server;
  const queries = [0, 1].map(() => Array.from({ length: DIMENSIONS }, drawCoordinate));
  const response = await fetch(url, { method: 'POST', body: JSON.stringify({ queries, k: K }) });
  const { matches } = (await response.json()) as { matches: Match[][] };
  deepStrictEqual(
    matches,
    queries.map((query) => searchOnHost(embeddings, query)),
  );
  for (const [row, best] of matches.entries())
    console.log(`query ${row}: documents ${best.map(({ document }) => document).join(', ')}`);
  console.log('Plain TypeScript agrees.');
});

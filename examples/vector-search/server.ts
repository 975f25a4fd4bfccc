// An HTTP handler that finds the documents whose f16 embeddings have the largest dot products with each query.
import { createServer, type IncomingMessage, type Server } from 'node:http';
import { json } from 'node:stream/consumers';
import type { DeviceArray } from 'warpstep';
import { selectTopK } from 'warpstep/algorithms';
import { multiplyMatrices } from 'warpstep/cublas';
import { getErrorMessage, InputError } from '../input-error.js';

const MAX_BODY_BYTES = 2 ** 20;
const MAX_QUERY_COUNT = 64;

export interface Index {
  /** One row of `dimensions` for each document. */
  readonly embeddings: DeviceArray<Float16Array>;
  readonly dimensions: number;
}

export interface Match {
  readonly document: number;
  readonly score: number;
}

async function findMatches(
  { embeddings, dimensions }: Index,
  queries: number[][],
  k: number,
): Promise<Match[][]> {
  const [m, n] = [queries.length, embeddings.length / dimensions];
  using rows = embeddings.device.array(Float16Array.from(queries.flat()));
  using scores = embeddings.device.array(Float32Array, m * n);
  await multiplyMatrices(rows, embeddings, scores, { m, n, k: dimensions, transposeB: true });
  const best = await Promise.all(
    queries.map((_, row) => selectTopK(scores.subarray(row * n, (row + 1) * n), Math.min(k, n))),
  );
  return best.map(({ values, indices }) =>
    Array.from(indices, (document, rank) => ({ document, score: values[rank] })),
  );
}

async function readRequest(
  request: IncomingMessage,
  dimensions: number,
): Promise<{ queries: number[][]; k: number }> {
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES))
    throw new InputError(`the request needs a JSON body with a Content-Length of at most ${MAX_BODY_BYTES}`);
  const body = await json(request).catch((error) => Promise.reject(new InputError(getErrorMessage(error))));
  const { queries, k = 10 } = Object(body) as { queries: number[][]; k?: number };
  const isFiniteHalf = (value: unknown): boolean =>
    typeof value === 'number' && Number.isFinite(Math.f16round(value));
  const isVector = (query: unknown): boolean =>
    Array.isArray(query) && query.length === dimensions && query.every(isFiniteHalf);
  if (!Array.isArray(queries) || queries.length > MAX_QUERY_COUNT || !queries.every(isVector))
    throw new InputError(
      `queries must be at most ${MAX_QUERY_COUNT} lists of ${dimensions} numbers in the range of f16`,
    );
  if (!Number.isInteger(k) || k < 1) throw new InputError('k must be a positive integer');
  return { queries, k };
}

/** Answers a POST of `{ queries, k }` with the `k` best matches of each query. */
export function createSearchServer(index: Index): Server {
  return createServer((request, response) => {
    const sendJson = (status: number, body: object): void =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    readRequest(request, index.dimensions)
      .then(({ queries, k }) => findMatches(index, queries, k))
      .then(
        (matches) => sendJson(200, { matches }),
        (error) => sendJson(error instanceof InputError ? 400 : 500, { error: getErrorMessage(error) }),
      );
  });
}

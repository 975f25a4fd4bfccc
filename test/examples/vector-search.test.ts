import { once } from 'node:events';
import { expect, test } from 'vitest';
import { createSearchServer } from '../../examples/vector-search/server.js';
import { device } from '../helpers.js';
import { getCommandOutput } from './run-example.js';

test('the example agrees with plain TypeScript', () => {
  const stdout = getCommandOutput('examples/vector-search.ts');
  expect(stdout).toMatch(/^(query \d: documents \d+, \d+, \d+\n){2}Plain TypeScript agrees/);
});

test('the handler ranks documents, and answers a bad request with its cause', async () => {
  await using server = createSearchServer({
    embeddings: device.array(Float16Array.of(1, 0, 0, 2, -1, 0)),
    dimensions: 2,
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const postBody = async (body) => {
    const response = await fetch(`http://127.0.0.1:${server.address().port}/`, { method: 'POST', body });
    return [response.status, await response.json()];
  };
  const ranking = [
    { document: 1, score: 2 },
    { document: 0, score: 1 },
    { document: 2, score: -1 },
  ];
  expect(await postBody('{ "queries": [[1, 1]] }')).toEqual([200, { matches: [ranking] }]);
  for (const [body, cause] of [
    ['{', 'JSON'],
    ['null', 'queries must be'],
    ['{ "queries": [[1e9, 0]] }', 'range of f16'],
    ['{ "queries": [], "k": 0 }', 'k must be'],
  ])
    expect(await postBody(body)).toEqual([400, { error: expect.stringContaining(cause) }]);
});

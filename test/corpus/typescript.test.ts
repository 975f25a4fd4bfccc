import { CASES } from './cases.js';
import { definePairTests } from './define-tests.js';
import * as atomics from './typescript/atomics.js';
import * as barriers from './typescript/barriers.js';
import * as memory from './typescript/memory.js';
import * as messages from './typescript/messages.js';

const factories = { ...messages, ...atomics, ...barriers, ...memory };

for (const [factoryName, createKernel] of Object.entries(factories)) {
  // The factory `createNoRelease` belongs to the case `noRelease`.
  const name = factoryName.replace(/^create(.)/, (_, initial) => initial.toLowerCase());
  definePairTests(name, CASES[name], createKernel);
}

import { expect, test } from 'vitest';
import { device, isOnGpu } from '../helpers.js';
import { defineExternalTests } from './external-calls.js';

if (isOnGpu) defineExternalTests(device);

test.skipIf(isOnGpu)('the simulator shares no memory with other libraries, and says so', () => {
  expect(() => device.defaultStream.enqueueExternal({}, () => {})).toThrow('enqueueExternal needs a GPU');
  expect(() => device.wrapPointer(Int32Array, 256n, 1)).toThrow('wrapPointer needs a GPU');
});

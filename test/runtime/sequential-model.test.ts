import { test } from 'vitest';
import { device } from '../helpers.js';
import { checkAgainstModel, MODEL_SIZES } from './sequential-model.js';

test.each(MODEL_SIZES)('concurrent calls act as if made in sequence (stride $stride)', (size) =>
  checkAgainstModel(device, size),
);

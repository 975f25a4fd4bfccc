// `assert`, which also works on the host so that helper functions can be called there.
import { definePrimitive } from './primitives.js';

type Assert = (condition: unknown, message?: string) => asserts condition;

/**
 * Unless `condition` holds, fails the launch with this source line and both operands of a failed comparison. `message`
 * is evaluated only on failure, and may be a template literal.
 * @example assert(from.length === to.length, `edge ${e} has no end`);
 */
export const assert: Assert = definePrimitive<Assert>('assert', (condition, message = 'Assertion failed') => {
  if (!condition) throw new Error(message);
});

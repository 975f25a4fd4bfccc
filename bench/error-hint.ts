import { InputError, getErrorMessage } from '../examples/input-error.js';

/** Returns the result of `work`. Rethrows its errors as a one-line `InputError` that starts with `hint`. */
export function runWithErrorHint<Result>(hint: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new InputError(`${hint} (${getErrorMessage(error)})`, { cause: error });
  }
}

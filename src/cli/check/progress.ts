// The terminal status line that shows a check's elapsed time and current stage.
import { replaceStatusLine } from '../../internal.js';

const UPDATE_MS = 1000;
/** Without a terminal, as in CI, a whole line is printed this often. */
const LOG_INTERVAL_MS = 60_000;

export class Progress {
  readonly #start = performance.now();
  readonly #timer = setInterval(() => this.showStage(this.#stage), UPDATE_MS).unref();
  readonly #logTimer: NodeJS.Timeout | undefined;
  #stage = '';

  /** With `isQuiet`, nothing is printed unless stderr is a terminal. */
  constructor(isQuiet: boolean) {
    if (!isQuiet && !process.stderr.isTTY)
      this.#logTimer = setInterval(() => console.error(this.#formatLine()), LOG_INTERVAL_MS).unref();
  }

  showStage(stage: string): void {
    this.#stage = stage;
    replaceStatusLine(this.#formatLine());
  }

  clearLine(): void {
    clearInterval(this.#timer);
    clearInterval(this.#logTimer);
    replaceStatusLine('');
  }

  #formatLine(): string {
    return `warpstep: ${Math.round((performance.now() - this.#start) / 1000)} s, ${this.#stage}`;
  }
}

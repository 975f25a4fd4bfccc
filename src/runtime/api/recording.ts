// A series of launches and fills that is replayed as one CUDA graph.
import type { GraphCapture } from '../launch/graph-capture.js';
import { GraphLauncher } from '../launch/graph-launcher.js';
import type { Device } from './device.js';
import { Stream } from './stream.js';

/**
 * The result of `device.record`. It keeps its arrays alive, and its other arguments as they were when it was made.
 * @example using step = device.record(() => advect.enqueue(u));
 */
export class Recording {
  readonly #device: Device;
  readonly #launcher: GraphLauncher;

  /** @internal */
  constructor(device: Device, capture: GraphCapture) {
    this.#device = device;
    this.#launcher = new GraphLauncher(capture);
  }

  /**
   * Queues the whole series on `stream`, and returns at once. A failure rejects the next `sync`, as with `enqueue`.
   * @example for (let round = 0; round < 1000; round++) step.replay();
   */
  replay(stream: Stream = this.#device.defaultStream): void {
    this.#device.state.assertNotCapturing('replay');
    if (!(stream instanceof Stream) || stream.device !== this.#device)
      throw new TypeError('replay takes a stream of the same device.');
    stream.state.assertNotDisposed();
    this.#launcher.launchGraph(stream.state);
  }

  /**
   * Releases the graph. Replays that are already queued still run.
   * @example step.dispose();
   */
  dispose(): void {
    this.#launcher.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

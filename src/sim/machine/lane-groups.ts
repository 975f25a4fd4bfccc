// The lanes of a warp, grouped by the step that they execute next.

export class LaneGroups {
  count = 0;
  /** In descending order, so that the last group has the lowest step. */
  readonly steps: number[] = [0];
  readonly lanes: number[] = [0];

  /** Adds `lanes` at `step`, where they reconverge with any lanes that are already there. */
  addLanes(step: number, lanes: number): void {
    let position = this.count;
    while (position > 0 && this.steps[position - 1] < step) position--;
    if (position > 0 && this.steps[position - 1] === step) {
      this.lanes[position - 1] |= lanes;
      return;
    }
    for (let index = this.count++; index > position; index--) {
      this.steps[index] = this.steps[index - 1];
      this.lanes[index] = this.lanes[index - 1];
    }
    this.steps[position] = step;
    this.lanes[position] = lanes;
  }

  getAllLanes(): number {
    let lanes = 0;
    for (let index = 0; index < this.count; index++) lanes |= this.lanes[index];
    return lanes;
  }

  moveLanesTo(other: LaneGroups): void {
    for (let index = 0; index < this.count; index++) other.addLanes(this.steps[index], this.lanes[index]);
    this.count = 0;
  }
}

// A class in a module that has no kernel.
'use gpu';
import type { f32 } from 'warpstep';

export class Vec3 {
  static readonly ZERO = new Vec3(0, 0, 0);

  constructor(
    public x: f32,
    public y: f32,
    public z: f32,
  ) {}

  static get unitX(): Vec3 {
    return new Vec3(1, 0, 0);
  }

  static splat(value: f32): Vec3 {
    return new this(value, value, value);
  }

  get lengthSquared(): f32 {
    return this.dot(this);
  }

  add(other: Vec3): Vec3 {
    return new Vec3(this.x + other.x, this.y + other.y, this.z + other.z);
  }

  dot(other: Vec3): f32 {
    return this.x * other.x + this.y * other.y + this.z * other.z;
  }

  scaleInPlace(factor: f32): this {
    this.x *= factor;
    this.y *= factor;
    this.z *= factor;
    return this;
  }
}

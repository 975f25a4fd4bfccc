// Classes in kernels, compared with JavaScript.
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { grid, kernel, typeOf, type f32, type i32 } from 'warpstep';
import { expectSameAsHost, getCompileError, ONE_THREAD, runKernel } from './harness.js';
import { loadModule } from './load.js';
import { Vec3 } from './vector.js';

const COUNTS = [[0], [1], [2], [5]];

class Counter {
  static #step = 2;
  #count: i32 = 0;
  label?: i32;

  static #getStep() {
    return Counter.#step;
  }

  get count() {
    return this.#count;
  }

  set count(value) {
    this.#clamped = value;
  }

  set #clamped(value: number) {
    this.#count = Math.min(value, 7);
  }

  get #next() {
    return this.#count + Counter.#getStep();
  }

  increment() {
    this.#count = this.#next;
    return this;
  }
}

abstract class Shape {
  #id = 1;
  sides = 0;

  constructor(readonly scale = 1) {}

  static getRank() {
    return 1;
  }

  get id() {
    return this.#id;
  }

  abstract getArea(): number;

  grow() {
    this.sides++;
  }
}

class Square extends Shape {
  #id = 20;
  override sides = 4;

  constructor(
    public side: number,
    scale?: number,
  ) {
    super(scale);
  }

  static override getRank() {
    return super.getRank() + 1;
  }

  override get id() {
    return super.id + this.#id;
  }

  getArea() {
    return this.side * this.side * this.scale;
  }

  override grow() {
    const growBase = () => super.grow();
    growBase();
    this.side++;
  }
}

class Disc extends Shape {
  #radius = 3;

  getArea() {
    return 3 * this.#radius * this.scale;
  }

  override grow() {
    this.#radius++;
  }
}

describe('an instance', () => {
  test('is replaced in a loop', () =>
    expectSameAsHost(
      (n: i32) => {
        let force = new Vec3(0, 0, 0);
        for (let i = 0; i < n; i++) force = force.add(new Vec3(i, 1, 0.5));
        return [Object.values(force), force.lengthSquared];
      },
      ...COUNTS,
    ));

  test('is changed through each of its references, in branches and loops', () =>
    expectSameAsHost(
      (n: i32) => {
        const first = Vec3.splat(1);
        let second = first;
        const holder = { first };
        for (let i = 0; i < n; i++) {
          if (i % 2) second = second.scaleInPlace(2);
          else holder.first.x += 1;
        }
        return [first.x, second.y, first === second];
      },
      ...COUNTS,
    ));

  test('is changed in a tuple at a run-time index', () =>
    expectSameAsHost(
      (n: i32) => {
        const counters = [new Counter(), new Counter()];
        counters[n % 2].count += 3;
        counters[n % 2].count += n;
        return counters.map(({ count }) => count);
      },
      ...COUNTS,
    ));

  test('may be absent', () =>
    expectSameAsHost(
      (n: i32) => {
        let best: Vec3 | undefined;
        for (let i = 0; i < n; i++) best = best?.add(best) ?? Vec3.splat(1);
        return [best?.lengthSquared, best instanceof Vec3];
      },
      ...COUNTS,
    ));

  test('has private members and accessors, which are not among its keys', () =>
    expectSameAsHost(
      (n: i32) => {
        const counter = n > 1 ? new Counter() : new Counter().increment();
        for (let i = 0; i < n; i++) counter.increment();
        const before = counter.count;
        counter.count += 1;
        return [before, counter.count, Object.keys(counter), Object.entries(counter)];
      },
      ...COUNTS,
    ));

  test('gains fields in its constructor', () => {
    class Span {
      declare low: number;
      declare high: number;
      getLength = () => this.high - this.low;

      constructor(a: number, b: number) {
        if (a < b) {
          this.low = a;
          this.high = b;
          return;
        }
        this.low = b;
        this.high = a;
      }
    }
    return expectSameAsHost(
      (n: i32) => {
        const span = new Span(n, 2);
        return [span.low, span.getLength(), Object.keys(span)];
      },
      ...COUNTS,
    );
  });

  test('holds other instances, and is ordered by a callback', () => {
    class Particle {
      position = Vec3.splat(0);
      readonly velocity = new Vec3(1, 2, 4);

      static compare(this: void, a: Particle, b: Particle) {
        return b.position.y - a.position.y;
      }

      advance(isMoving: boolean) {
        if (!isMoving) return;
        this.position = this.position.add(this.velocity);
        this.velocity.scaleInPlace(2);
      }
    }
    return expectSameAsHost(
      (n: i32) => {
        const particles = [new Particle(), new Particle()];
        for (let i = 0; i < n; i++) particles.forEach((particle, index) => particle.advance(i % 2 === index));
        const total = particles.reduce((sum, { position }) => sum.add(position), Vec3.ZERO);
        return [total.z, particles.toSorted(Particle.compare).map(({ velocity }) => velocity.x)];
      },
      ...COUNTS,
    );
  });

  test('holds an array of its own', () => {
    class Stack {
      readonly #items = new Int32Array(8);
      size = 0;

      push(item: i32) {
        this.#items[this.size++] = item;
      }

      pop() {
        return this.#items[--this.size];
      }
    }
    return expectSameAsHost(
      (n: i32) => {
        const [left, right] = [new Stack(), new Stack()];
        for (let i = 0; i < n; i++) left.push(i + 1);
        while (left.size > 0) right.push(left.pop());
        let digits = 0;
        while (right.size > 0) digits = digits * 10 + right.pop();
        return digits;
      },
      ...COUNTS,
    );
  });

  test('is returned as a plain object with its own public fields', async () =>
    expect(await runKernel(() => new Square(2))).toStrictEqual({ scale: 1, sides: 4, side: 2 }));

  test('takes no more instructions than the same scalars', () => {
    const withClass = kernel((x: Float32Array) => {
      x[0] = new Vec3(x[0], x[1], x[2]).lengthSquared;
    });
    const withScalars = kernel((x: Float32Array) => {
      const [a, b, c] = [x[0], x[1], x[2]];
      x[0] = a * a + b * b + c * c;
    });
    const [actual, expected] = [withClass, withScalars].map((each) =>
      each
        .with(ONE_THREAD)
        .ptx(new Float32Array(3))
        .match(/^\s+[a-z]+\.[\w.]+/gm),
    );
    expect(actual).toEqual(expected);
  });
});

describe('inheritance', () => {
  test('runs constructors, initializers and overrides in order', () =>
    expectSameAsHost(
      (n: i32) => {
        const square = new Square(n, n > 1 ? 2 : undefined);
        for (let i = 0; i < n; i++) square.grow();
        return [square.getArea(), square.id, Object.entries(square), new Disc(n).getArea(), Square.getRank()];
      },
      ...COUNTS,
    ));

  test('dispatches on the class of a tuple element', () =>
    expectSameAsHost(
      (n: i32) => {
        const shapes: Shape[] = [new Square(1), new Disc(), new Square(5)];
        for (let i = 0; i < n; i++) shapes[i % 3].grow();
        const shape = shapes[n % 3];
        return [
          shape.getArea(),
          shape.id,
          shape instanceof Disc,
          shape instanceof Shape,
          shapes[0] instanceof Vec3,
        ];
      },
      ...COUNTS,
    ));

  test('works for the classes that a factory creates', () => {
    const withOffset = (Base: new () => { getValue(): number }, offset: number) =>
      class extends Base {
        #offset = offset;
        override getValue() {
          return super.getValue() * 10 + this.#offset;
        }
      };
    const Origin = class {
      getValue() {
        return 1;
      }
    };
    const Twice = withOffset(withOffset(Origin, 2), 3);
    return expectSameAsHost(() => new Twice().getValue(), []);
  });
});

describe('a field annotation', () => {
  class Sample {
    value: f32 = 0;
    wide: number = 0;
    count: i32 = 0;
  }

  test('converts each write, after a join too', async () => {
    const result = await runKernel(
      (x: number, n: i32) => {
        const sample = n > 0 ? new Sample() : new Sample();
        sample.value = x;
        sample.wide = sample.value;
        return [sample.value, typeOf(sample.value), typeOf(sample.wide)];
      },
      0.1,
      1,
    );
    expect(result).toEqual([Math.fround(0.1), 'f32', 'f64']);
  });

  test('fails on an integer that does not fit', () =>
    expect(runKernel((x: number) => void (new Sample().count = x), 0.5)).rejects.toMatchObject({
      kind: 'overflow',
    }));

  test('keeps an accumulator f32 that starts from a captured instance', async () => {
    const result = await runKernel((n: i32) => {
      let sum = Vec3.ZERO;
      for (let i = 0; i < n; i++) sum = sum.add(Vec3.splat(i));
      return [sum.x, typeOf(sum.x)];
    }, 4);
    expect(result).toEqual([6, 'f32']);
  });
});

test.each([true, false])(
  'fields follow useDefineForClassFields: %s, and imported types',
  async (useDefineForClassFields) => {
    using directory = mkdtempDisposableSync(join(tmpdir(), 'warpstep-classes-'));
    writeFileSync(
      join(directory.path, 'tsconfig.json'),
      JSON.stringify({ compilerOptions: { useDefineForClassFields } }),
    );
    writeFileSync(join(directory.path, 'real.ts'), "export type { f32 as Real } from 'warpstep';");
    const { compute, app } = loadModule(
      `import { kernel, typeOf } from 'warpstep';
    import type { Real } from './real.js';
    class Base { reset = 1; set scaled(value) { this.reset = value * 2; } }
    class Derived extends Base {
      reset; unset; scaled = 4; #hidden = 5; copy = this.given;
      constructor(public given) { super(); }
    }
    class Cell { value: Real = 1; }
    export const compute = () => Object.entries(new Derived(3));
    export const app = kernel(() => [compute(), typeOf(new Cell().value)]);`,
      join(directory.path, 'app.ts'),
    );
    expect(await app.with(ONE_THREAD).run()).toEqual([compute(), 'f32']);
  },
);

describe('a captured instance', () => {
  test('runs its methods, and a change to a private field compiles the kernel again', async () => {
    const disc = new Disc(2);
    const app = kernel((n: i32) => disc.getArea() + n).with(ONE_THREAD);
    expect(await app.run(1)).toBe(19);
    disc.grow();
    expect(await app.run(1)).toBe(25);
  });

  test('is chosen at run time', () => {
    const discs = [new Disc(1), new Disc(2)];
    discs[1].grow();
    return expectSameAsHost((n: i32) => [discs[n % 2].getArea(), discs[0] instanceof Shape], [0], [1]);
  });

  test('has getters that create an instance or need a device', async () => {
    class Thread {
      static get rank() {
        return grid.rank;
      }
    }
    expect(await runKernel(() => Vec3.unitX.scaleInPlace(3).x + Thread.rank)).toBe(3);
  });
});

test('an argument has the value of an unannotated getter', async () => {
  class Box {
    size: f32 = 2;
    get double() {
      return this.size * 2;
    }
  }
  expect(await runKernel((box: Box) => box.double, new Box())).toBe(4);
});

describe('an instance as an argument', () => {
  class Line {
    #name = 1;
    constructor(public slope: number) {}
    get mirrored() {
      return new Line(-this.slope);
    }
    getValue(x: number) {
      return this.slope * x;
    }
    getName() {
      return this.#name;
    }
  }
  class Parabola extends Line {
    override getValue(x: number) {
      return super.getValue(x) * x;
    }
  }

  test('has the methods of its own class', async () => {
    const evaluate = (line: Line) => [line.getValue(3), line.mirrored.getValue(1), line instanceof Parabola];
    for (const line of [new Line(2), new Parabola(2), new Line(5)])
      expect(await runKernel(evaluate, line)).toEqual(evaluate(line));
  });

  test('merges with instances that the kernel creates', async () => {
    const addSteps = (start: Vec3, step: Vec3, count: i32) => {
      let position = start;
      for (let i = 0; i < count; i++) position = position.add(step);
      return [position.x, position.lengthSquared, position.dot(step), Object.keys(position)];
    };
    for (const count of [0, 2]) {
      const args = [new Vec3(1, 2, 3), new Vec3(1, 0, -1), count] as const;
      expect(await runKernel(addSteps, ...args)).toEqual(addSteps(...args));
    }
  });

  test('merges with an argument of another class as plain data', async () => {
    const args = [new Line(2), new Parabola(3), 1];
    expect(await runKernel((a: Line, b: Line, n: i32) => (n ? b : a).slope, ...args)).toBe(3);
    await expect(runKernel((a: Line, b: Line, n: i32) => (n ? b : a).getValue(2), ...args)).rejects.toThrow(
      'A kernel cannot read',
    );
  });

  test('is read-only, and has no private fields', async () => {
    await expect(runKernel((v: Vec3) => v.scaleInPlace(2).x, Vec3.ZERO)).rejects.toThrow(
      'the host would not see',
    );
    await expect(runKernel((line: Line) => line.getName(), new Line(1))).rejects.toThrow('no private fields');
  });
});

test.each([
  ['class A { v = 0; }', 'const p = new A(); const q = x ? p : new A(); q.v = 1;', 'that object is copied'],
  [
    'class A { v = 0; }',
    'const p = new A(); const q = x ? p : new A(); p.v = 1; return q.v;',
    'that object is copied',
  ],
  [
    'class A { v = 0; }',
    'const p = new A(); let q = new A(); for (const e of a) { p.v += q.v; q = p; }',
    'that object is copied',
  ],
  ['class A { v = 0; set() { this.v = 1; } } const p = new A();', 'p.set();', 'an object that it captures'],
  ['class A { static n = 0; constructor() { A.n++; } }', 'new A();', 'an object that it captures'],
  [
    'class A { v = 0; } class B { v = 0; }',
    'return (x ? new A() : new B()).v;',
    'an instance of A on one path and an instance of B',
  ],
  ['class A { v = 0; }', 'return (x ? new A() : { v: 1 }).v;', 'an instance of A on one path'],
  ['class A {} class B {}', 'new (x ? A : B)();', 'is chosen at run time'],
  ['class A {}', 'new A().v = 1;', 'cannot add the field v'],
  ['class A { constructor(n) { if (n) this.v = 1; } }', 'return new A(x).v;', 'The field v is'],
  [
    'class A { constructor(n) { if (n) { this.u = 1; this.v = 1; } else { this.v = 2; this.u = 2; } } }',
    'new A(x);',
    'in a different order',
  ],
  ['class A { get v() { return 1; } }', 'new A().v = 1;', 'has no field or setter v'],
  ['class A { constructor() { return { v: 1 }; } }', 'new A();', 'returns a value'],
  ['class A { next = new A(); }', 'new A();', 'new A is recursive'],
  [
    'class A {} class B extends A { constructor(n) { if (n) super(); } }',
    'new B(x);',
    'call super exactly once',
  ],
  [
    'class A {} class B extends A { constructor() { super(); super(); } }',
    'new B();',
    'call super exactly once',
  ],
  ['class A {} class B extends A { m() { super.v = 1; } }', 'new B().m();', 'cannot use super here'],
  ['class A { m() { return { m() { return super.m; } }.m(); } }', 'new A().m();', 'cannot use super here'],
  ['class A { #v = 1; static read(p) { return p.#v; } }', 'A.read({});', 'cannot read #v of an object'],
  ['class A extends Map {}', 'new A();', 'extends a class that is not a device class'],
  ['function A() {}', 'new A();', 'A is not a device class'],
  ['class A {}', 'A();', 'Create an instance with new'],
  ['const key = "v"; class A { [key] = 1; }', 'new A();', 'a computed field name'],
  ['class A { accessor v = 1; }', 'new A();', 'an auto-accessor'],
  ['class A { toString() { return "A"; } }', 'return `${new A()}`;', 'to a string implicitly'],
  ['class A { toString() { return "A"; } } const p = new A();', 'return `${p}`;', 'to a string implicitly'],
  ['class A { toString() { return "A"; } }', 'return "a" + new A();', 'instance of A'],
  [
    'class A { static [Symbol.hasInstance]() { return true; } }',
    'return x instanceof A;',
    'Symbol.hasInstance',
  ],
])('%s with %s is a CompileError', (outside, body, message) =>
  expect(getCompileError(body, { outside })).toContain(message),
);

// One inlined copy of a routine: the offsets of its variables in local memory, and the meaning of its names.
import { alignUp } from '../../abi/scalars.js';
import type {
  Body,
  Declaration,
  Instruction,
  Label,
  LocDirective,
  NameResolver,
  Register,
  Routine,
  Variable,
} from '../../ptx/syntax.js';

/** A label whose index is set once the instructions before it have been emitted. */
export interface MutableLabel extends Label {
  index: number;
}

export function createLabel(): MutableLabel {
  return { kind: 'label', index: 0 };
}

/** A variable in local memory, at a known offset from the thread's stack register. */
export interface Local extends Variable {
  readonly offset: number;
}

export function isLocal(declaration: Declaration | undefined): declaration is Local {
  return declaration !== undefined && 'offset' in declaration;
}

/**
 * Copies of one routine share its registers, since a thread executes only one of them at a time. The `.local`
 * variables of a copy, and the arguments of its calls, lie above those of its caller.
 */
export class Frame {
  readonly start = createLabel();
  readonly finish = createLabel();
  /** The linked index of each instruction of the body, followed by the index of the end of the body. */
  readonly positions: number[] = [];
  /** The labels at which the recursive calls of this copy resume. `returnTo` holds a 1-based index into them. */
  readonly resumptions: Label[] = [];
  readonly returnTo: Register = { kind: 'register', width: 32 };
  readonly depth: number;
  readonly end: number;

  readonly #locals = new Map<Declaration, Local>();
  readonly #scopes = new Map<NameResolver, NameResolver>();
  readonly #locations = new Map<LocDirective | undefined, LocDirective | undefined>();

  constructor(
    readonly routine: Routine,
    readonly body: Body,
    readonly caller?: Frame,
    /** The results and then the arguments of the call, which the routine accesses in place. */
    readonly passed: readonly Local[] = [],
    callLocation?: LocDirective,
  ) {
    this.depth = caller ? caller.depth + 1 : 0;
    this.#locations.set(undefined, callLocation);
    const declared = [...routine.results, ...routine.parameters];
    passed.forEach((local, index) => this.#locals.set(declared[index], local));

    let end = caller?.end ?? 0;
    const allocateLocalMemory = (variable: Variable, offset: number): void => {
      this.#locals.set(variable, { ...variable, space: 'local', offset });
      end = Math.max(end, offset + variable.bytes);
    };
    for (const variable of body.variables)
      if (variable.space === 'local') allocateLocalMemory(variable, alignUp(end, variable.alignment));
    let callStart = end;
    for (const { alignment } of body.callOffsets.keys()) callStart = alignUp(callStart, alignment);
    for (const [variable, offset] of body.callOffsets) allocateLocalMemory(variable, callStart + offset);
    this.end = end;
  }

  /** Returns `instruction` with the scope and the source location that it has in this copy. */
  instantiateInstruction(instruction: Instruction): Instruction {
    return {
      ...instruction,
      scope: this.#getScope(instruction.scope),
      location: this.#appendCallLocation(instruction.location),
    };
  }

  #getScope(original: NameResolver): NameResolver {
    return this.#scopes.getOrInsertComputed(original, () => ({
      resolveName: (name) => this.#mapDeclaration(original.resolveName(name)),
    }));
  }

  #mapDeclaration(declaration: Declaration | undefined): Declaration | undefined {
    if (declaration?.kind === 'variable') return this.#locals.get(declaration) ?? declaration;
    if (declaration?.kind !== 'label') return declaration;
    const { positions } = this;
    return {
      kind: 'label',
      get index() {
        return positions[declaration.index];
      },
    };
  }

  /** Returns `location` with the call of this copy appended to its chain of inlined calls. */
  #appendCallLocation(location: LocDirective | undefined): LocDirective | undefined {
    const locations = this.#locations;
    if (!locations.get(undefined)) return location;
    const unmapped: LocDirective[] = [];
    for (let link = location; link && !locations.has(link); link = link.caller) unmapped.push(link);
    for (const link of unmapped.reverse())
      locations.set(link, { ...link, caller: locations.get(link.caller) });
    return locations.get(location);
  }
}

// Links an entry and its callees into one instruction list, so that the machine needs no call stack. Calls are inlined,
// except those of a function that never returns.
import { PtxError, type EntryPoint } from '../../abi/backend.js';
import { deriveOpcode } from '../../ptx/decoder.js';
import {
  findDeclaration,
  createPtxError,
  expectOperands,
  listNames,
  rejectInstruction,
  type Body,
  type Declaration,
  type Instruction,
  type Module,
  type Operand,
  type Register,
  type Routine,
  type Variable,
} from '../../ptx/syntax.js';
import { markHint } from '../analysis/hints.js';
import { CALLS, INDEXED_BRANCHES, RETURNS } from '../analysis/instruction-kinds.js';
import { EXPANSIONS, removeCachePolicy } from './expansions.js';
import { Frame, isLocal, createLabel, type Local } from './frames.js';
import { InstructionList } from './instruction-list.js';
import { addRecursiveCall, RECURSION_BYTES, STACK } from './recursion.js';

const MAX_CALL_DEPTH = 200;
/** Bounds the cost of inlining: each copy of a routine takes time and memory, even if it has no instructions. */
const MAX_COPIED_VARIABLES = 500_000;
const COST_PER_INLINED_CALL = 10;
const MAX_LOCAL_BYTES = 512 * 1024;

export interface LinkedEntry {
  readonly parameters: readonly Variable[];
  /** The only remaining calls are those of undefined functions, and indirect calls that matched no function. */
  readonly instructions: readonly Instruction[];
  /** The `.shared` variables that the entry declares or uses. */
  readonly shared: readonly Variable[];
  readonly localBytes: number;
  /** The stack pointer, if the entry makes recursive calls. */
  readonly stack: Register | undefined;
  readonly maxThreads: number;
}

export interface Call {
  readonly results: readonly Operand[];
  readonly callee: Operand;
  readonly args: readonly Operand[];
}

export function parseCall(instruction: Instruction): Call {
  const operands = [...instruction.operands];
  const takeOperandList = (): readonly Operand[] => {
    const [first] = operands;
    return first?.kind === 'list' && operands.shift() ? first.items : [];
  };
  const results = takeOperandList();
  const callee = operands.shift() ?? rejectInstruction(instruction, 'expected a function');
  return { results, callee, args: takeOperandList() };
}

export function linkEntry(module: Module, { name, isExternal = false }: EntryPoint): LinkedEntry {
  const entry = module.entries.get(name);
  if (!entry?.body) throw new PtxError(`The PTX has no entry named ${name}.`);
  if (entry.body.loadError) throw entry.body.loadError;
  return new Linker(module, isExternal).linkEntry(new Frame(entry, entry.body));
}

function matchesSignature({ results, parameters }: Routine, call: Call, passed: readonly Local[]): boolean {
  return (
    results.length === call.results.length &&
    parameters.length === call.args.length &&
    [...results, ...parameters].every(({ bytes }, index) => bytes === passed[index].bytes)
  );
}

function alwaysExits({ instructions }: Body): boolean {
  const last = instructions.at(-1);
  const isExit = last?.opcode.name === 'exit' && !last.guard;
  const branchesPastEnd = (instruction: Instruction): boolean =>
    instruction.operands.some((operand) => {
      const target = findDeclaration(instruction, operand);
      return target?.kind === 'label' && target.index === instructions.length;
    });
  return (
    isExit &&
    !instructions.some((each) => RETURNS.has(each.opcode) || CALLS.has(each.opcode) || branchesPastEnd(each))
  );
}

function isShared(declaration: Declaration | undefined): declaration is Variable {
  return declaration?.kind === 'variable' && declaration.space === 'shared';
}

class Linker {
  readonly #code = new InstructionList();
  #localBytes = 0;
  #isRecursive = false;
  #copiedVariables = 0;
  /** The one copy of each function with register parameters. They follow the entry's code. */
  readonly #sharedFrames = new Map<Routine, Frame>();
  #addressTakenFunctions: Routine[] | undefined;
  readonly #module: Module;
  readonly #isExternal: boolean;

  constructor(module: Module, isExternal: boolean) {
    this.#module = module;
    this.#isExternal = isExternal;
  }

  linkEntry(frame: Frame): LinkedEntry {
    const [first] = frame.body.instructions;
    if (first && this.#module.functions.length > 0) this.#code.emitInstruction(first, 'mov.u32', [STACK, 0]);
    this.#addBody(frame);
    const code = this.#code;
    if (this.#sharedFrames.size > 0) code.emitInstruction(frame.body.instructions.at(-1)!, 'exit', []);
    for (const sharedFrame of this.#sharedFrames.values()) this.#addBody(sharedFrame);
    const localBytes = this.#localBytes;
    const isRecursive = this.#isRecursive;
    const shared = new Set(frame.body.variables.filter(isShared));
    for (const instruction of code.instructions) {
      for (const name of listNames(instruction)) {
        const declaration = instruction.scope.resolveName(name);
        if (isShared(declaration)) shared.add(declaration);
      }
    }
    return {
      parameters: frame.routine.parameters,
      instructions: code.instructions,
      shared: [...shared].sort((a, b) => a.line - b.line),
      localBytes: localBytes + (isRecursive ? RECURSION_BYTES : 0),
      stack: isRecursive ? STACK : undefined,
      maxThreads: frame.body.maxThreads,
    };
  }

  #addBody(frame: Frame): void {
    const code = this.#code;
    const { instructions } = frame.body;
    this.#localBytes = Math.max(this.#localBytes, frame.end);
    if (frame.end > MAX_LOCAL_BYTES) {
      const [{ line }] = [...frame.body.variables, ...frame.body.callOffsets.keys()];
      throw createPtxError(line, `.local variables take more than ${MAX_LOCAL_BYTES} bytes`);
    }
    code.bindLabel(frame.start);
    instructions.forEach((original, index) => {
      frame.positions.push(code.instructions.length);
      const instruction = frame.instantiateInstruction(
        removeCachePolicy(this.#isExternal ? original : markHint(original)),
      );
      const { opcode, guard } = instruction;
      const expand = EXPANSIONS.get(opcode);
      if (expand) this.#emitUnderGuard(instruction, () => expand(code, instruction));
      else if (CALLS.has(opcode)) this.#emitUnderGuard(instruction, () => this.#addCall(instruction, frame));
      else if (INDEXED_BRANCHES.has(opcode))
        this.#emitUnderGuard(instruction, () => this.#addSwitch(instruction));
      else if (frame.caller && RETURNS.has(opcode)) {
        expectOperands(instruction, 0);
        if (guard || index < instructions.length - 1)
          code.emitInstruction(instruction, 'bra', [frame.finish], guard);
      } else
        code.appendInstruction(
          isCallParameterAccess(instruction, frame) ? toLocalAccess(instruction) : instruction,
        );
    });
    frame.positions.push(code.instructions.length);
    code.bindLabel(frame.finish);
  }

  #emitUnderGuard(instruction: Instruction, emitBody: () => void): void {
    const { guard } = instruction;
    const after = createLabel();
    if (guard && guard.kind !== 'name') rejectInstruction(instruction, 'expected a predicate');
    if (guard) this.#code.emitInstruction(instruction, 'bra', [after], { ...guard, negated: !guard.negated });
    emitBody();
    this.#code.bindLabel(after);
  }

  /** Expands `brx.idx` into one branch per target. The instruction stays after them, to fault on an invalid index. */
  #addSwitch(instruction: Instruction): void {
    const [index, takeOperandList] = expectOperands(instruction, 2);
    const targets = findDeclaration(instruction, takeOperandList);
    if (targets?.kind !== 'targets') rejectInstruction(instruction, 'expected a list of branch targets');
    targets.names.forEach((name, value) =>
      this.#code.emitBranchIf(instruction, 'eq.u32', index, value, { kind: 'name', name, negated: false }),
    );
    this.#code.appendInstruction(instruction);
  }

  #addCall(instruction: Instruction, frame: Frame): void {
    const code = this.#code;
    const call = parseCall(instruction);
    const callee = findDeclaration(instruction, call.callee);
    if (callee?.kind === 'routine' && callee.registerParameters)
      return this.#addJump(callee, instruction, call);
    const passed = [...call.results, ...call.args].map((operand) => {
      const variable = findDeclaration(instruction, operand);
      return isLocal(variable)
        ? variable
        : rejectInstruction(instruction, 'arguments and results must be .param variables');
    });
    if (callee?.kind === 'routine' && !this.#module.entries.has(callee.name)) {
      if (!matchesSignature(callee, call, passed))
        rejectInstruction(instruction, `its arguments are not those of ${callee.name}`);
      return callee.body
        ? this.#inlineCall(callee, instruction, frame, passed)
        : code.appendInstruction(instruction);
    }
    if (callee?.kind !== 'register') rejectInstruction(instruction, 'its target is not a function');

    const after = createLabel();
    for (const candidate of this.#listAddressTakenFunctions()) {
      if (!matchesSignature(candidate, call, passed)) continue;
      const next = createLabel();
      code.emitBranchIf(instruction, 'ne.u64', callee, candidate.address, next);
      this.#inlineCall(candidate, instruction, frame, passed);
      code.emitInstruction(instruction, 'bra', [after]);
      code.bindLabel(next);
    }
    code.appendInstruction(instruction);
    code.bindLabel(after);
  }

  /** Adds a call of a function with register parameters. It never returns, so all its calls branch to one copy. */
  #addJump(callee: Routine, instruction: Instruction, { results, args }: Call): void {
    const { name, body, registerParameters = [] } = callee;
    if (results.length > 0 || args.length !== registerParameters.length)
      rejectInstruction(instruction, `its arguments are not those of ${name}`);
    const { start } = this.#sharedFrames.getOrInsertComputed(callee, () =>
      body && alwaysExits(body)
        ? new Frame(callee, body)
        : rejectInstruction(
            instruction,
            `${name} has .reg parameters, so it must end with exit, and have no ret or call`,
          ),
    );
    for (const [index, register] of registerParameters.entries())
      this.#code.emitInstruction(instruction, register.width === 1 ? 'mov.pred' : `mov.b${register.width}`, [
        register,
        args[index],
      ]);
    this.#code.emitInstruction(instruction, 'bra', [start]);
  }

  #inlineCall(callee: Routine, call: Instruction, caller: Frame, passed: readonly Local[]): void {
    const code = this.#code;
    let active: Frame | undefined = caller;
    while (active && active.routine !== callee) active = active.caller;
    if (active) {
      this.#localBytes = Math.max(this.#localBytes, addRecursiveCall(code, call, caller, active, passed));
      this.#isRecursive = true;
      return;
    }

    const body = callee.body!;
    this.#copiedVariables +=
      COST_PER_INLINED_CALL + passed.length + body.variables.length + body.callOffsets.size;
    if (caller.depth === MAX_CALL_DEPTH || this.#copiedVariables > MAX_COPIED_VARIABLES)
      rejectInstruction(call, 'the calls are too many, or nested too deeply, to be inlined');
    const frame = new Frame(callee, body, caller, passed, call.location);
    code.emitInstruction(call, 'mov.u32', [frame.returnTo, 0]);
    this.#addBody(frame);
    frame.resumptions.forEach((label, index) =>
      code.emitBranchIf(call, 'eq.u32', frame.returnTo, index + 1, label),
    );
  }

  /** Returns the defined functions whose address is taken anywhere in the module. */
  #listAddressTakenFunctions(): Routine[] {
    if (this.#addressTakenFunctions) return this.#addressTakenFunctions;
    const { functions, entries, variables } = this.#module;
    const moves = [...functions, ...entries.values()]
      .flatMap(({ body }) => body?.instructions ?? [])
      .filter(({ opcode }) => opcode.name !== 'call');
    const names = new Set([
      ...variables.flatMap(({ pointers }) => pointers.map(({ name }) => name)),
      ...moves.flatMap(listNames),
    ]);
    return (this.#addressTakenFunctions = functions.filter(
      ({ name, body, registerParameters }) => body && !registerParameters && names.has(name),
    ));
  }
}

/** Whether `instruction` accesses the `.param` memory of a call, rather than the kernel's parameters. */
function isCallParameterAccess(instruction: Instruction, frame: Frame): boolean {
  if (instruction.opcode.space !== 'param') return false;
  return (
    frame.caller !== undefined ||
    listNames(instruction).some((name) => isLocal(instruction.scope.resolveName(name)))
  );
}

function toLocalAccess(instruction: Instruction): Instruction {
  return { ...instruction, opcode: deriveOpcode(instruction.opcode, { space: 'local' }) };
}

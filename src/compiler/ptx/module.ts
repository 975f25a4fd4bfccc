// Assembles a kernel's PTX module: header, storage, entry point, prologue, body and failure paths.
import { SCRATCH_ALIGNMENT } from '../../abi/launch-buffers.js';
import type { Manifest } from '../../abi/manifest.js';
import { alignUp } from '../../abi/scalars.js';
import type { KernelIr, Value } from '../ir/ir.js';
import { chooseRegisterLimit } from '../analysis/register-pressure.js';
import { flattenInstructions } from '../ir/walk.js';
import { getCallFrames, type SourceFile } from '../source.js';
import { ABORT_REGISTER_DECLARATION, AbortPollWriter } from './abort-polls.js';
import { BodyWriter } from './body.js';
import { FailureWriter } from './failures.js';
import { HostOutputWriter } from './host-output.js';
import { LaunchBuffers } from './launch-buffers.js';
import { getRequiredTarget } from './target.js';
import { PtxWriter, getTypeSuffix } from './writer.js';

const LAUNCH_REGISTERS = { threadIdx: '%tid', blockIdx: '%ctaid', blockDim: '%ntid', gridDim: '%nctaid' };

export interface PtxModule {
  readonly text: string;
  /** The source files that its line table names. */
  readonly files: readonly SourceFile[];
  /** The part of the manifest that depends on the emitted code. */
  readonly manifestFields: Pick<
    Manifest,
    | 'controlBytes'
    | 'scratchBytes'
    | 'reportBytes'
    | 'sites'
    | 'results'
    | 'log'
    | 'staticSharedBytes'
    | 'computeCapability'
  >;
}

/** Declares and loads the inputs that the body uses. */
class Prologue {
  readonly moduleLines: string[] = [];
  readonly entryLines: string[] = [];
  sharedBytes = 0;

  readonly #writer: PtxWriter;
  readonly #controlBuffer: Value;

  /** `controlBytes` starts as the size of the failure record, and grows with each scratch array. */
  constructor(
    writer: PtxWriter,
    controlBuffer: Value,
    public controlBytes: number,
  ) {
    this.#writer = writer;
    this.#controlBuffer = controlBuffer;
  }

  writeInputs(): void {
    // Scratch memory is addressed from the control buffer, which must therefore be loaded first.
    const isScratch = (value: Value): boolean => ['scratch', 'dynamicScratch'].includes(value.input!.kind);
    const scratch = this.#writer.inputs.filter(isScratch);
    if (scratch.length > 0) this.#writer.getOperand(this.#controlBuffer);
    [...this.#writer.inputs.filter((value) => !isScratch(value)), ...scratch].forEach((value, index) =>
      this.#writeInput(value, index),
    );
  }

  #writeInput(value: Value, index: number): void {
    const writer = this.#writer;
    const input = value.input!;
    const target = writer.getOperand(value);
    const variable = input.kind === 'shared' && input.name ? `$${input.name.replace(/\W/g, '_')}` : '';
    const name = `${input.kind}_${index}${variable}`;
    switch (input.kind) {
      case 'parameter':
        return writer.writeInstructions(
          `ld.param.${getTypeSuffix(value.type)} ${target}, [parameter_${input.index}]`,
        );
      case 'launch':
        return writer.writeInstructions(
          `mov.u32 ${target}, ${LAUNCH_REGISTERS[input.register]}.${'xyz'[input.axis]}`,
        );
      case 'scratch': {
        const offset = alignUp(this.controlBytes, SCRATCH_ALIGNMENT);
        this.controlBytes = offset + input.bytes;
        return writer.writeInstructions(
          `add.u64 ${target}, ${writer.getOperand(this.#controlBuffer)}, ${offset}`,
        );
      }
      case 'dynamicScratch':
        return writer.writeInstructions(`mov.b64 ${target}, ${writer.getOperand(this.#controlBuffer)}`);
      case 'dynamicShared':
        this.moduleLines.push(`.extern .shared .align 16 .b8 ${name}[];`);
        break;
      case 'table': {
        const bytes = input.data.length > 0 ? new Uint8Array(input.data.buffer) : [0];
        this.moduleLines.push(`.global .align 8 .b8 ${name}[${bytes.length}] = {${bytes.join(',')}};`);
        break;
      }
      default: {
        const bytes = alignUp(Math.max(input.bytes, 1), 16);
        if (input.kind === 'shared') this.sharedBytes += bytes;
        this.entryLines.push(`  .${input.kind} .align 16 .b8 ${name}[${bytes}];`);
      }
    }
    writer.writeInstructions(`mov.${value.type} ${target}, ${name}`);
  }
}

/** Removes each unconditional branch to a label that directly follows it. */
function removeFallThroughBranches(lines: readonly string[]): string[] {
  const kept: string[] = [];
  const following = new Set<string>();
  for (const line of lines.toReversed()) {
    if (line.startsWith('$')) following.add(`  bra ${line.slice(0, -1)};`);
    else if (following.has(line)) continue;
    else if (!line.startsWith('  .loc')) following.clear();
    kept.push(line);
  }
  return kept.reverse();
}

export function writeModule(kernel: KernelIr): PtxModule {
  const writer = new PtxWriter();
  const instructions = flattenInstructions(kernel.body);
  const buffers = new LaunchBuffers(writer, kernel, instructions);
  const failures = new FailureWriter(writer, buffers, kernel, instructions);
  const polls = new AbortPollWriter(writer, buffers, failures);
  const output = new HostOutputWriter(writer, buffers);
  if (kernel.entryAbortSite) polls.writeEntryPoll(kernel.entryAbortSite);
  new BodyWriter(writer, { failures, polls, output }, instructions).writeBody(kernel.body);
  writer.writeInstructions('ret');
  const prologue = new Prologue(writer, kernel.controlBuffer, buffers.recordBytes);
  const prologueLines: string[] = [];
  writer.redirectOutput(prologueLines, () => {
    prologue.writeInputs();
    failures.writePrologue();
    polls.writePrologue();
  });
  const statements = [...prologueLines, ...removeFallThroughBranches([...writer.hot, ...writer.cold])].join(
    '\n',
  );
  const { version, sm: computeCapability } = getRequiredTarget(kernel, instructions);
  const parameters = kernel.parameters.map(
    ({ value }, index) => `  .param .${getTypeSuffix(value.type)} parameter_${index}`,
  );
  const { threadsPerBlock } = kernel;
  const registerLimit = chooseRegisterLimit(kernel);
  const files = [...writer.files.keys()];
  const text = [
    `.version ${version.toFixed(1)}`,
    `.target sm_${computeCapability}`,
    '.address_size 64',
    // File names are URL-encoded, since ptxas accepts only ASCII and a quote would end the name.
    ...files.map((file, index) => `.file ${index + 1} "${encodeURI(file.module.file)}"`),
    ...prologue.moduleLines,
    ...failures.listFunctions(),
    `\n.visible .entry ${kernel.entry}(\n${parameters.join(',\n')}\n)`,
    ...(threadsPerBlock ? [`.maxntid ${threadsPerBlock.join(', ')}`] : []),
    ...(registerLimit ? [`.maxnreg ${registerLimit}`] : []),
    '{',
    ...writer.getDeclarations(),
    ABORT_REGISTER_DECLARATION,
    ...prologue.entryLines,
    statements,
    '}\n',
  ].join('\n');
  const { log, recordBytes } = buffers;
  const hasLog = output.logFormats.length > 0;
  return {
    text,
    files,
    manifestFields: {
      controlBytes: prologue.controlBytes,
      scratchBytes: prologue.controlBytes - recordBytes,
      reportBytes: log.offset + (hasLog ? log.capacity * log.lineBytes : 0),
      sites: [...failures.sites.keys()].map(({ location, ...site }) => ({
        ...site,
        calls: getCallFrames(location),
      })),
      results: output.resultLayouts,
      log: hasLog ? { formats: output.logFormats, ...log } : undefined,
      staticSharedBytes: prologue.sharedBytes,
      computeCapability,
    },
  };
}

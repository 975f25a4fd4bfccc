// Generates the C source of the substitute libcudart from the declarations in the toolkit's own headers.
import { FORWARDER_SOURCE } from './forwarder.js';
import type { ForwardedFunction, LibraryInterface } from './protocol.js';
import { formatOffsetExpression, formatSizeExpression, STRUCT_MEMBERS } from './struct-table.js';

/** The source whose preprocessed text `generateLibrary` takes. */
export const CUDA_INCLUDES = `#include <cuda_runtime_api.h>
#include <cuda_profiler_api.h>
enum { warpstepRuntimeVersion = CUDART_VERSION };
`;

const SYSTEM_HEADERS =
  'errno execinfo fcntl pthread signal stdint stdio stdlib string unistd sys/mman sys/socket sys/un';

/** A program that has its own copy of the runtime looks for these in the driver, which the library also replaces. */
export const DRIVER_FUNCTIONS = ['cuInit', 'cuDriverGetVersion', 'cuGetProcAddress', 'cuGetProcAddress_v2'];

/** They are declared in a header that needs OpenGL's. */
const GRAPHICS_FUNCTIONS = [
  'cudaGLGetDevices',
  'cudaGraphicsGLRegisterBuffer',
  'cudaGraphicsGLRegisterImage',
];

/** The functions that only nvcc's generated code calls, and that of the forwarder. Unused last parameters are omitted. */
const INTERNAL_DECLARATIONS = `
extern void **__cudaRegisterFatBinary(void *handle);
extern void __cudaRegisterFatBinaryEnd(void **handle);
extern void __cudaUnregisterFatBinary(void **handle);
extern void __cudaRegisterFunction(void **handle, void *func, char *deviceFunction, char *name);
extern void __cudaRegisterVar(void **handle, void *symbol, char *deviceAddress, char *name);
extern void __cudaRegisterManagedVar(void **handle, void **pointer, char *deviceAddress, char *name);
extern char __cudaInitModule(void **handle);
extern unsigned __cudaPushCallConfiguration(dim3 gridDim, dim3 blockDim, size_t sharedMem, void *stream);
extern cudaError_t __cudaPopCallConfiguration(dim3 *gridDim, dim3 *blockDim, size_t *sharedMem, void *stream);
extern cudaError_t __cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr);
extern cudaError_t __cudaLaunchKernel(cudaKernel_t func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem, cudaStream_t stream);
extern void warpstepExit(void);
${[...DRIVER_FUNCTIONS, ...GRAPHICS_FUNCTIONS].map((name) => `extern int ${name}(void);`).join('\n')}
`;

const DECLARATION = /\bextern\s+([^;(){}]*?)\b((?:__cuda|cu|warpstep)\w+)\s*\(([^;()]*)\)\s*;/g;
const STRUCT_BY_VALUE = /^\s*(?:const\s+)?(?:struct\s+\w+|dim3|cudaIpc\w+)\s+\w+\s*$/;
const REGISTRATION = /^__cuda(?:Register|Unregister)/;

interface Declaration {
  readonly returnType: string;
  readonly symbol: string;
  readonly parameters: readonly string[];
}

function parseDeclarations(text: string): Declaration[] {
  return [...text.replaceAll(/__attribute__\(\(\w+\)\)/g, '').matchAll(DECLARATION)].map(
    ([, returnType, symbol, list]) => ({
      returnType: returnType.trim(),
      symbol,
      parameters: list.trim() === 'void' ? [] : list.split(','),
    }),
  );
}

/** Returns the suffixes under which `--default-stream per-thread` may refer to `declaration`. */
function listPerThreadSuffixes({ symbol, parameters }: Declaration): string[] {
  if (parameters.some((text) => /cudaStream_t\s+\w|cudaLaunchConfig_t|InstantiateParams/.test(text)))
    return ['_ptsz'];
  return /^cudaMem(?:cpy|set)/.test(symbol) ? ['_ptds'] : [];
}

function getParameterName(text: string): string {
  return /\w+(?=\s*$)/.exec(text)![0];
}

function formatDefinition(
  { returnType, symbol, parameters }: Declaration,
  suffix: string,
  index: number,
): string {
  const values = parameters.map(
    (text) => `(uint64_t)${STRUCT_BY_VALUE.test(text) ? '&' : ''}${getParameterName(text)}`,
  );
  const result = `${REGISTRATION.test(symbol) ? 'defer' : 'forward'}_call(&call)`;
  // No function that returns a struct is supported, so such a call never returns.
  const statement = /^(?:void$|struct)/.test(returnType) ? result : `return (${returnType})${result}`;
  return `${returnType} ${symbol}${suffix}(${parameters.join() || 'void'}) { Call call = {${index}, {${values.join()}}}; ${statement}; }`;
}

function listConstants(header: string): string[] {
  const enumerators = header
    .matchAll(/\benum\b[^{};,]*\{([^}]*)\}/g)
    .flatMap(([, body]) => body.match(/(?<=(?:^|,)\s*)(?:cuda|warpstep)\w+/g) ?? []);
  const layouts = Object.entries(STRUCT_MEMBERS).flatMap(([type, members]) => [
    formatSizeExpression(type),
    ...members.flatMap((member) => [
      formatOffsetExpression(type, member),
      formatSizeExpression(type, member),
    ]),
  ]);
  return [...enumerators, ...layouts];
}

export interface GeneratedLibrary extends LibraryInterface {
  readonly source: string;
  /** The name that programs link with, such as `libcudart.so.13`. It is also the version of every symbol. */
  readonly soname: string;
}

/** Defines every function that `preprocessedHeader` declares, so that the server can name one that it does not support. */
export function generateLibrary(preprocessedHeader: string): GeneratedLibrary {
  const header = preprocessedHeader.replaceAll(/^#.*/gm, '');
  const functions: ForwardedFunction[] = [];
  const definitions = parseDeclarations(header + INTERNAL_DECLARATIONS).flatMap((declaration) =>
    ['', ...listPerThreadSuffixes(declaration)].map((suffix) => {
      const parameters = declaration.parameters.map((text) => ({
        name: getParameterName(text),
        isUnsigned: /\bsize_t\s+\w/.test(text),
      }));
      functions.push({
        name: declaration.symbol.replace(/_v\d$/, ''),
        parameters,
        isPerThread: suffix !== '',
      });
      return formatDefinition(declaration, suffix, functions.length - 1);
    }),
  );
  const constants = listConstants(header);
  const source = [
    '#define _GNU_SOURCE',
    ...SYSTEM_HEADERS.split(' ').map((name) => `#include <${name}.h>`),
    CUDA_INCLUDES,
    `static const int64_t constants[] = {\n${constants.join(',\n')}};`,
    FORWARDER_SOURCE,
    ...definitions,
  ].join('\n');
  const version = Number(/warpstepRuntimeVersion =\s*(\d+)/.exec(header)![1]);
  return { source, soname: `libcudart.so.${Math.floor(version / 1000)}`, functions, constants };
}

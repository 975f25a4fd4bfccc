// The messages between a program's substitute libcudart and its server. Every field is a little-endian 64-bit word.

/** A call is the function's index, then `MAX_ARGUMENTS` arguments, then `MAX_FRAMES` return addresses. */
export const MAX_ARGUMENTS = 12;
export const MAX_FRAMES = 48;
export const CALL_WORDS = 1 + MAX_ARGUMENTS + MAX_FRAMES;

/** A command is its number and four operands. A thread executes the server's commands until `RETURN`. */
export const COMMAND_WORDS = 5;
export const COMMANDS = {
  /** value: ends the call. */
  RETURN: 0,
  /** address, bytes: replies with that memory. */
  READ: 1,
  /** address, bytes: stores the bytes that follow. */
  WRITE: 2,
  /** address, bytes, process, descriptor: maps that process's open file. Replies with 0 or `errno`. */
  MAP: 3,
  /** address, bytes. */
  UNMAP: 4,
  /** bytes: replies with the result of `malloc`. */
  ALLOCATE: 5,
  /** function and three arguments: calls it, and then replies with 0. */
  INVOKE: 6,
  /** Starts a thread that connects and only executes commands. */
  START_THREAD: 7,
  /** bytes: writes the bytes that follow to `stdout`. */
  PRINT: 8,
  /** address: replies with the result of `strlen`. */
  MEASURE_STRING: 9,
} as const;

/** The first word on a connection to the server. */
export const THREAD_ROLES = { CALLER: 0, CALLBACKS: 1 } as const;

/** The environment variable that names the directory of the sockets. */
export const SOCKET_DIRECTORY_VARIABLE = 'WARPSTEP_CUDART_SOCKETS';
/** The socket on which the check accepts processes. That of a server is named after the server's process ID. */
export const BROKER_SOCKET = 'broker';

/** What the generator tells the server about the library that it has generated. */
export interface LibraryInterface {
  /** By function index. */
  readonly functions: readonly ForwardedFunction[];
  /** The C expressions whose values the library exports, in order. */
  readonly constants: readonly string[];
}

export interface ForwardedFunction {
  readonly name: string;
  /** Their names in NVIDIA's header. A struct that is passed by value arrives as its address. */
  readonly parameters: readonly { readonly name: string; readonly isUnsigned: boolean }[];
  /** True for the variant in which stream 0 is the calling thread's default stream. */
  readonly isPerThread: boolean;
}

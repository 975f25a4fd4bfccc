// The rules of the findings that involve a program's host code or several launches.

export const PROGRAM_RULES = {
  'stream-race': {
    kind: 'race',
    severity: 'error',
    description: 'Two launches or copies access the same memory, one writes it, and nothing orders them.',
  },
  'atomic-stream-race': {
    kind: 'race',
    severity: 'warning',
    description: 'Two launches conflict, and only atomics that they share could order them.',
  },
  'copy-bounds': {
    kind: 'bounds',
    severity: 'error',
    description: 'A copy or fill exceeds its allocation.',
  },
  'use-after-free': {
    kind: 'bounds',
    severity: 'error',
    description: 'A kernel, copy, fill or second free uses memory that was freed.',
  },
  'invalid-pointer': {
    kind: 'bounds',
    severity: 'error',
    description: 'A call is given a pointer that is not from the required allocator.',
  },
  'invalid-handle': {
    kind: 'api',
    severity: 'error',
    description: 'A call is given a stream, event or graph that was never created or has been destroyed.',
  },
  'failed-launch': {
    kind: 'limit',
    severity: 'error',
    description: 'The device rejects a launch, so the kernel does not run.',
  },
  'uninitialized-copy': {
    kind: 'uninitialized',
    severity: 'warning',
    description: 'A copy to the host reads only device memory that nothing has written.',
  },
  'api-error': {
    kind: 'api',
    severity: 'warning',
    description: 'Any other call returns an error, or can on a GPU.',
  },
  leak: {
    kind: 'leak',
    severity: 'warning',
    description: 'Memory is still allocated when the program exits.',
  },
} as const;

export type ProgramRule = keyof typeof PROGRAM_RULES;

// The front end: lowers a device function's syntax tree to the IR.
export { lowerKernel } from './kernel.js';
export { getDeclaredParameters, getEntryLocation, getKernelEntry } from './signature.js';
export { listFreeNames } from './values/free-variables.js';

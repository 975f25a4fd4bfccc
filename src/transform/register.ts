// `node --import warpstep/register app.ts`: runs TypeScript and transforms kernels as they load.
import { registerHooks } from 'node:module';
import { PACKAGE_TYPE_LOADER } from '../abi/device-function.js';
import { loadImport, resolveImport } from './hooks/import-hooks.js';
import { hookRequire } from './hooks/require-hook.js';
import { installKernelErrorHandler } from './hooks/uncaught.js';

import { loadPackageTypes } from './tagging/type-imports.js';

process.setSourceMapsEnabled(true);
installKernelErrorHandler();
Reflect.set(globalThis, PACKAGE_TYPE_LOADER, loadPackageTypes);
hookRequire();
registerHooks({ resolve: resolveImport, load: loadImport });

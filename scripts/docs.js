// Regenerates docs/api.md from dist/.
import { writeFileSync } from 'node:fs';
import { PAGE_PATH, renderPage } from './api-reference/page.js';

writeFileSync(PAGE_PATH, await renderPage());

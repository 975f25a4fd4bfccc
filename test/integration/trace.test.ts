// `warpstep trace`, and its page in a real Chromium.
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CLI, createPackageJson, Project, SLOW } from './project.js';

const MARKUP = '</script><img src=x onerror=alert(1)><!--';

const createApp = (body, launchConfig, rest = 'await k.run();', parameters = '') => ({
  ...createPackageJson('module'),
  'app.ts': `import { assert, block, grid, iterate, kernel, sleepNs, trace, warp } from 'warpstep';
const k = kernel((${parameters}) => {
${body}
}).with(${JSON.stringify(launchConfig)});
${rest}`,
});

const runTrace = (project, ...args) => project.runCommand(process.execPath, CLI, 'trace', 'app.ts', ...args);

test('a program that fails keeps its arguments and exit code, and has its trace', SLOW, async () => {
  const rest = 'console.log(process.argv.slice(2).join()); await k.run();';
  const project = Project.createLinkedProject(
    createApp("trace.mark('a'); assert(grid.rank < 0);", { blocks: 1, threadsPerBlock: 1 }, rest),
  );
  const outcome = await runTrace(project, 'x', '--out', 'run.json', '--', '--flag');
  expect(outcome).toMatchObject({ status: 1, stdout: 'x,--flag\n' });
  expect(JSON.parse(readFileSync(project.getPath('run.json'), 'utf8')).traceEvents.at(-1).name).toBe('a');
});

test('a timeout that ends the program leaves its trace', SLOW, async () => {
  const body = 'if (grid.rank === 200) for (;;);\ngrid.sync();';
  const project = Project.createLinkedProject(
    createApp(body, { blocks: 16, threadsPerBlock: 128, timeoutMs: 1000 }),
  );
  expect(await runTrace(project)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('of 1 launch to'),
  });
});

test('an invalid output file is rejected before the program runs', SLOW, async () => {
  const project = Project.createLinkedProject({
    'app.ts': "console.log('ran');",
    'data.json': '[1]',
    'pages.html/a.txt': '',
  });
  for (const out of ['run.txt', 'missing/run.html', 'pages.html', 'data.json'])
    expect(await runTrace(project, '--out', out)).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/^error: .*\n$/),
    });
});

test('a name that matches no kernel is answered with the names that were launched', SLOW, async () => {
  const project = Project.createLinkedProject(createApp('', { blocks: 1, threadsPerBlock: 1 }));
  expect(await runTrace(project, '--kernel', 'other')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--kernel excluded k.'),
  });
});

test.each(['run.json', 'run.html'])('an earlier %s is replaced', SLOW, async (out) => {
  const project = Project.createLinkedProject(
    createApp("trace.mark('a');", { blocks: 1, threadsPerBlock: 1 }),
  );
  for (let run = 0; run < 2; run++)
    expect(await runTrace(project, '--out', out)).toMatchObject({ status: 0 });
});

const executablePath = process.env.PATH.split(delimiter)
  .map((directory) => join(directory, 'chromium'))
  .find((path) => existsSync(path));

describe.skipIf(!executablePath && !process.env.CI)(
  'the page, which needs chromium on the PATH',
  SLOW,
  () => {
    let browser;
    beforeAll(async () => {
      expect(executablePath, 'CI needs chromium on the PATH').toBeDefined();
      browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
    }, SLOW.timeout);
    afterAll(() => browser?.close());

    /** The test fails if the page logs anything, opens a dialog or asks for another file. */
    async function openPage(files, ...args) {
      const project = Project.createLinkedProject(files);
      const { status, stderr } = await runTrace(project, ...args);
      expect(status, stderr).toBe(0);
      const url = pathToFileURL(project.getPath('trace.html')).href;
      const page = await browser.newPage({ offline: true });
      const problems = [];
      for (const name of ['console', 'pageerror', 'dialog'])
        page.on(name, (event) => problems.push(event.text?.() ?? event));
      page.on('request', (request) => request.url() !== url && problems.push(request.url()));
      onTestFinished(async () => {
        await page.close();
        expect(problems).toEqual([]);
      });
      await page.goto(url);
      await page.waitForSelector('body[aria-busy=false]');
      return page;
    }

    /** Returns the image of the canvas `id` after the next frame. */
    const captureCanvas = (page, id) =>
      page.evaluate(async (id) => {
        await new Promise(requestAnimationFrame);
        return document.getElementById(id).toDataURL();
      }, id);

    test('shows lanes, late warps and lines, keeps names as text, and zooms', async () => {
      const body = `if (block.rank < 8)
  trace.span('${MARKUP}', () => sleepNs(1000));
if (block.rank === 32) sleepNs(100_000);
block.sync();`;
      const rest = 'for (let i = 0; i < 3; i++) await k.with({ blocks: i + 1 }).run();';
      const page = await openPage(
        createApp(body, { threadsPerBlock: 33 }, rest),
        '--launches',
        '2',
        '--records',
        '1024',
      );
      expect(await page.isVisible('#simulated')).toBe(true);
      expect(await page.textContent('#losses')).toContain('1 launch was dropped');
      expect(await page.textContent('#event h2')).toBe(`${MARKUP}: 8 of 32 lanes`);
      expect(await page.locator('.lanes .active').allTextContents()).toEqual('01234567'.split(''));
      expect(await page.textContent('#source .selected .code')).toContain(MARKUP);
      expect(await page.textContent('#source .selected .share')).toBe('25%');
      expect(await page.locator('img').count()).toBe(0);

      await page.click('#barriers tbody tr');
      expect(await page.textContent('#event')).toMatch(/^block.sync: 1 of 32 lanes.*block 0 warp 1/);
      await page.click('#timeline', { position: { x: 450, y: 38 } });
      expect(await page.textContent('#event h2')).toBe('sleepNs: 1 of 32 lanes');

      const unzoomed = await captureCanvas(page, 'occupancy');
      await page.mouse.wheel(0, -1000);
      await expect.poll(() => page.textContent('#barriers')).toContain('0 barriers in view');
      expect(await captureCanvas(page, 'occupancy')).not.toBe(unzoomed);
      await page.click('#reset');
      expect(await captureCanvas(page, 'occupancy')).toBe(unzoomed);

      await page.selectOption('#launch', { index: 1 });
      await expect.poll(() => page.textContent('#summary')).toContain('2 blocks of 33 threads');
    });

    test('opens on a launch that hung beyond the limit, and says who never arrived', async () => {
      const body = `trace.mark('begin');
if (hangs && grid.rank === 40) trace.span('spin', () => { for (;;); });
grid.sync();`;
      const rest = 'for (let i = 0; i < 5; i++) await k.run(i === 4).catch(() => {});';
      const page = await openPage(
        createApp(body, { blocks: 3, threadsPerBlock: 32, timeoutMs: 1500 }, rest, 'hangs: boolean'),
        '--launches',
        '2',
      );
      expect(await page.locator('#launch option:checked').textContent()).toMatch(
        /^Launch 5: k, over .*failed \(timeout\)/,
      );
      const banner = await page.textContent('#failure');
      expect(banner).toMatch(/timeout at app.ts:\d+, block \d, thread \d+.*stopped after 1500 ms/s);
      expect(banner).toMatch(
        /grid.sync at app.ts:5 never opened: 1 warp of block 1 never arrived.*was in spin at app.ts:4/,
      );
      expect(await page.textContent('#barriers tbody tr')).toContain('1 warp never arrivednever opened');
      await page.click('#failure li');
      expect(await page.textContent('#event h2')).toBe('spin: 1 of 32 lanes');
      await page.click('#bars span');
      await page.waitForSelector('#failure', { state: 'hidden' });
    });

    test('finds the slowest launch, sorts its barriers, follows keys and lines, and restores a view', async () => {
      const body = `iterate({ steps: [(round) => {
  if (round === 107 && block.rank === 32) sleepNs(delay);
}], until: (round) => round === 119 });`;
      const rest = 'for (const delay of [1e5, 1e6, 1e4]) await k.run(delay);';
      const page = await openPage(createApp(body, { blocks: 1, threadsPerBlock: 33 }, rest, 'delay: number'));
      const readFragment = async () =>
        Object.fromEntries(new URLSearchParams(await page.evaluate('location.hash.slice(1)')));
      await page.click('#slowest');
      await expect.poll(() => page.inputValue('#launch')).toMatch(/^Launch 2/);
      await page.locator('#barriers tbody tr').last().scrollIntoViewIfNeeded();
      await expect.poll(() => page.locator('#barriers tbody tr').count()).toBeGreaterThanOrEqual(120);
      await page.click('#barriers th >> text=Late by');
      expect((await page.locator('#barriers tbody td').allTextContents()).slice(1, 3)).toEqual([
        '107',
        expect.stringContaining('block 0 warp 1'),
      ]);

      await page.click('#source tr >> text=sleepNs(delay');
      expect(await page.textContent('#event')).toMatch(/^sleepNs: 1 of 32 lanes.*warp 1/);
      await page.keyboard.press('ArrowUp');
      expect(await page.textContent('#event')).toContain('warp 0');
      await page.click('#barriers tbody tr');
      await page.keyboard.press('f');
      await expect.poll(readFragment).toHaveProperty('from');
      const fitted = await readFragment();
      await page.keyboard.press('a');
      await expect.poll(async () => Number((await readFragment()).from)).toBeLessThan(Number(fitted.from));
      const [view, selection] = [await readFragment(), await page.textContent('#event')];

      await page.selectOption('#launch', { index: 2 });
      await expect.poll(readFragment).toMatchObject({ launch: '3' });
      await page.goBack();
      await expect.poll(() => page.inputValue('#launch')).toMatch(/^Launch 2/);
      expect([await readFragment(), await page.textContent('#event')]).toEqual([view, selection]);

      const getBackground = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
      expect(await getBackground()).toBe('rgb(255, 255, 255)');
      await Promise.all([page.waitForEvent('load'), page.emulateMedia({ colorScheme: 'dark' })]);
      await page.waitForSelector('body[aria-busy=false]');
      expect([await getBackground(), await page.textContent('#event')]).toEqual([
        'rgb(20, 24, 31)',
        selection,
      ]);
    });

    test('draws and zooms a million events', async () => {
      const body = "for (let i = 0; i < 4000; i++) trace.mark('tick');";
      const page = await openPage(createApp(body, { blocks: 250, threadsPerBlock: 1 }));
      expect(await page.textContent('#summary')).toContain('1,000,000 events');
      const unzoomed = await captureCanvas(page, 'timeline');
      for (let press = 0; press < 8; press++) await page.press('#timeline', '+');
      expect(await captureCanvas(page, 'timeline')).not.toBe(unzoomed);
    });
  },
);

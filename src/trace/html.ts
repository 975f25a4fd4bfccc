// Writes a trace as one page. The build bundles `page/` into the template, which is read only here.
import { readFileSync } from 'node:fs';
import type { LaunchTrace, TraceContent } from './model.js';
import { BARRIER_COLUMNS, DATA_ELEMENT, EVENT_COLUMNS, type PageData, type PageLaunch } from './page-data.js';

function packColumns<Row, Name extends keyof Row>(
  rows: readonly Row[],
  names: readonly Name[],
  indices: Map<unknown, number>,
): string {
  const cells = new Float64Array(rows.length * names.length);
  let [index, previous] = [0, 0];
  for (const name of names) {
    for (const { [name]: cell } of rows) {
      const value = typeof cell === 'object' ? indices.get(cell)! : Math.round(Number(cell ?? -1));
      cells[index++] = value - previous;
      previous = value;
    }
  }
  // zlib is loaded on first use, so that a program that writes no page does not pay for it.
  const { gzipSync } = process.getBuiltinModule('node:zlib');
  return gzipSync(cells, { level: 1 }).toString('base64');
}

function createPageLaunch(launch: LaunchTrace, textIndices: Map<string, number>): PageLaunch {
  const { kernel, device, isSimulated, blocks, threadsPerBlock, durationNs, lines, warps, events } = launch;
  const sites = [...new Set(events.map(({ site }) => site))];
  const indices = new Map<unknown, number>();
  for (const list of [sites, warps]) list.forEach((item, index) => indices.set(item, index));
  events.forEach((event, index) => event.site.kind.endsWith('barrier') && indices.set(event, index));
  return {
    number: launch.number,
    failure: launch.failure,
    kernel,
    device,
    isSimulated,
    blocks,
    threadsPerBlock,
    durationNs,
    lines,
    warps,
    sites,
    events: packColumns(events, EVENT_COLUMNS, indices),
    barriers: packColumns(launch.barriers, BARRIER_COLUMNS, indices),
    absences: launch.barriers.flatMap(({ absentWarps }, barrier) =>
      absentWarps.length > 0
        ? [[barrier, absentWarps.map(({ warp, lanes }) => ({ warp: indices.get(warp)!, lanes }))] as const]
        : [],
    ),
    sources: Array.from(launch.sources, ([file, text]) => [
      file,
      textIndices.getOrInsert(text, textIndices.size),
    ]),
  };
}

export function generateHtmlPage({ launches, losses }: TraceContent): string[] {
  const textIndices = new Map<string, number>();
  const pageLaunches = launches.map((launch) => createPageLaunch(launch, textIndices));
  const data: PageData = { launches: pageLaunches, losses, texts: [...textIndices.keys()] };
  // The build puts the template beside the library's bundle.
  const template = readFileSync(new URL('trace-page.html', import.meta.url), 'utf8');
  const end = template.lastIndexOf('</body>');
  // Every `<` is escaped, so that no name or source text can close the script element.
  const json = JSON.stringify(data).replaceAll('<', '\\u003c');
  const element = `<script type="application/json" id="${DATA_ELEMENT}">${json}</script>`;
  return [template.slice(0, end), element, template.slice(end)];
}

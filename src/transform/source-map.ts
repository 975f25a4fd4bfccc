// Generated code and its source map.

export interface Output {
  readonly code: string;
  /** The source map, as JSON. */
  readonly map: string;
}

export function appendInlineMap({ code, map }: Output): string {
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${Buffer.from(map).toString('base64')}\n`;
}

/** Returns the same code, with a map whose only source is named `source` and has the content `text`. */
export function setMapSource({ code, map }: Output, source: string, text?: string): Output {
  const sources = { sources: [source], sourcesContent: text === undefined ? undefined : [text] };
  return { code, map: JSON.stringify({ ...(JSON.parse(map) as object), ...sources }) };
}

// Creates elements. Strings become only text nodes, so no name or source text is interpreted as markup.
type Child = Node | string;

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function getElement<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Clears `canvas` and sizes it for the screen's resolution, with coordinates in CSS pixels. */
export function prepareCanvas(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D {
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  [canvas.style.width, canvas.style.height] = [`${width}px`, `${height}px`];
  const context = canvas.getContext('2d')!;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '11px system-ui, sans-serif';
  context.textBaseline = 'middle';
  return context;
}

export function fillPanel(id: string, title: string, note: string, ...content: Node[]): void {
  getElement(id).replaceChildren(
    createElement('h2', '', title),
    createElement('p', 'note', note),
    ...content,
  );
}

/** Makes a click on `element`, or the Enter key, call `action`. */
export function setAction<T extends HTMLElement>(element: T, action: () => void): T {
  element.tabIndex = 0;
  element.onclick = action;
  element.onkeydown = ({ key }) => {
    if (key === 'Enter') action();
  };
  return element;
}

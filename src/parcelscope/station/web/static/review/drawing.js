// Drawing shapes over the viewer's photo: masks, boxes, captions, and the selected shape's handles.
import { svg } from "../dom.js";
import { isDamage } from "./shapes.js";
import { clamp } from "./viewer.js";

/** A box's corners, each as the places of its x and y in [left, top, right, bottom]. */
export const CORNERS = [
  [0, 1],
  [2, 1],
  [2, 3],
  [0, 3],
];

// In pixels of the screen.
export const HANDLE_RADIUS = 8;
const FONT_SIZE = 15;
const LETTER_WIDTH = 9.5;
const LINE_HEIGHT = 20;

const elements = new WeakMap(); // a shape never changes, so it is traced only once

export function draw(viewer, shapes, selected) {
  const { stage, pixel } = viewer;
  stage.querySelector("#hatch").setAttribute("patternTransform", `scale(${pixel})`);
  stage.querySelector("#shapes").replaceChildren(...shapes.map(elementOf));
  stage.querySelector("#captions").replaceChildren(...captions(viewer, shapes, selected));
  stage.querySelector("#selection").replaceChildren(...(selected ? handles(selected.box, pixel) : []));
}

export function nameOf(shape) {
  return shape.kind === "parcel" && shape.predicted ? `parcel ${shape.predicted[0] + 1}` : shape.kind;
}

const classesOf = (shape) => `${isDamage(shape) ? "damage" : "parcel"}${shape.byPerson ? " by-person" : ""}`;

function rectangle([left, top, right, bottom]) {
  return svg("rect", { x: left, y: top, width: right - left, height: bottom - top });
}

function elementOf(shape) {
  if (!elements.has(shape)) {
    const group = svg("g", { class: classesOf(shape) });
    if (shape.mask) {
      const { area, edge } = shape.mask.paths();
      group.append(svg("path", { d: area, class: "area" }));
      group.append(svg("path", { d: edge, class: "rim" }), svg("path", { d: edge, class: "edge" }));
    }
    if (shape.byPerson) group.append(rectangle(shape.box));
    elements.set(shape, group);
  }
  return elements.get(shape);
}

function handles(box, pixel) {
  return [
    rectangle(box),
    ...CORNERS.map(([x, y]) => svg("circle", { cx: box[x], cy: box[y], r: HANDLE_RADIUS * pixel })),
  ];
}

/**
 * Each caption goes above or below its box, where it covers no other caption and, if it can, no damage.
 * One with no such place is left out until zooming in makes room. The selected shape's is placed first.
 */
function captions({ view, pixel }, shapes, selected) {
  const damage = shapes.filter(isDamage).map((shape) => shape.box);
  const taken = [];
  const clearOf = (boxes) => (place) => !boxes.some((box) => overlap(place, box));
  const inOrder = [...shapes].sort((a, b) => (b === selected) - (a === selected));

  return inOrder.flatMap((shape) => {
    const [left, top, right, bottom] = shape.box;
    const text = nameOf(shape);
    const [width, height] = [text.length * LETTER_WIDTH * pixel, LINE_HEIGHT * pixel];
    const x = clamp((left + right - width) / 2, 0, view.width - width);
    const rows = isDamage(shape) ? [bottom, top - height] : [top - height, bottom];
    const places = rows.map((row) => clamp(row, 0, view.height - height)).map((y) => [x, y, x + width, y + height]);
    const free = places.filter(clearOf(taken));
    const place = free.find(clearOf(damage)) ?? free[0];
    if (!place) return [];
    taken.push(place);
    const position = { x: x + width / 2, y: place[1] + 0.75 * height };
    const size = { "font-size": FONT_SIZE * pixel, "stroke-width": 4 * pixel };
    return [svg("text", { class: classesOf(shape), ...position, ...size }, text)];
  });
}

const overlap = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

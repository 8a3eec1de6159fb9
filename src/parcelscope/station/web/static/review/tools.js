// What a drag does to a shape. Each tool gets the drag's start, and returns a function from a later point to the
// edited shape. That function gives null where there is nothing to change.
import { Mask } from "./mask.js";
import { edited } from "./shapes.js";
import { clamp } from "./viewer.js";

const boxOf = (shape) => shape.mask?.box ?? shape.box;

/** Move the whole shape. It stops at the photo's edge, so that no part of its mask is cut off. */
export function moving(shape, view, start) {
  const box = boxOf(shape);
  return ([x, y]) => {
    const across = clamp(Math.round(x - start[0]), -box[0], view.width - box[2]);
    const down = clamp(Math.round(y - start[1]), -box[1], view.height - box[3]);
    return placed(shape, view, [box[0] + across, box[1] + down, box[2] + across, box[3] + down]);
  };
}

/** Drag one corner, given as in CORNERS. A mask is stretched with its box. */
export function resizing(shape, view, start, corner) {
  return (point) => {
    const moved = (side, place) => (corner.includes(place) ? side + point[place % 2] - start[place % 2] : side);
    return placed(shape, view, boxOf(shape).map(moved));
  };
}

/** Draw a new shape's box from one corner to the other. */
export function boxing(shape, view, start) {
  return (point) => placed(shape, view, [...start, ...point]);
}

/** Paint or erase. Painting gives a plain box a mask. Erasing takes a plain box as filled. */
export function brushing(shape, view, start, radius, erasing) {
  let mask = shape.mask ?? (erasing ? Mask.filling(shape.box, view) : Mask.empty(view));
  let last = start;
  return (point) => {
    mask = mask.stroked(last, point, radius, erasing);
    last = point;
    return mask.box || erasing ? edited(shape, { mask }) : null;
  };
}

/** The shape between two corners, which are rounded and cut to the photo. Null if that leaves nothing of it. */
function placed(shape, { width, height }, corners) {
  const [x0, y0, x1, y1] = corners.map((side, place) => Math.round(clamp(side, 0, place % 2 ? height : width)));
  if (x0 === x1 || y0 === y1) return null;
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  const result = edited(shape, { box, mask: shape.mask?.fittedTo(box) ?? null });
  return result.box ? result : null;
}

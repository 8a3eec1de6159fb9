// The cameras' pages: live pictures, fresh states, and drawing a zone.
import { askBeforeLeaving, attempt, call, leave } from "./api.js";
import { pause } from "./refresh.js";

const PICTURE_MS = 150;
const RETRY_MS = 2000;

/** Each picture is asked for after the last has come, so a slow network gets fewer and never older ones. */
async function showLive(image) {
  for (let count = 0; ; count++) {
    if (!document.hidden) {
      const next = Object.assign(new Image(), { src: `${image.dataset.live}?${count}` });
      const arrived = await next.decode().then(
        () => true,
        () => false,
      );
      if (arrived) image.src = next.src;
      image.hidden = !arrived; // an old picture would pass for a live one
    }
    await pause(image.hidden ? RETRY_MS : PICTURE_MS);
  }
}

/** `sides` are left, top, right and bottom, as shares of the picture. */
function showZone([left, top, right, bottom]) {
  const insets = [top, 1 - right, 1 - bottom, left];
  document.querySelector("#zone").style.inset = insets.map((share) => `${100 * share}%`).join(" ");
}

function editZone(form, picture) {
  const fields = [...form.querySelectorAll("input")];
  const read = () => fields.map((field) => field.valueAsNumber / 100);
  const write = (sides) => {
    for (const [index, side] of sides.entries()) fields[index].value = Math.round(100 * side);
    showZone(read());
  };
  const saved = String(read());
  askBeforeLeaving(() => String(read()) !== saved);

  const placeOf = (event) => {
    const box = picture.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return shares.map((share) => Math.min(Math.max(share, 0), 1));
  };
  let start;
  picture.classList.add("drawable");
  picture.addEventListener("pointerdown", (event) => {
    start = placeOf(event);
    picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener("pointermove", (event) => {
    if (!picture.hasPointerCapture(event.pointerId)) return;
    const [x, y] = placeOf(event);
    write([Math.min(start[0], x), Math.min(start[1], y), Math.max(start[0], x), Math.max(start[1], y)]);
  });

  form.addEventListener("input", () => showZone(read()));
  form.querySelector("#whole-picture").addEventListener("click", () => write([0, 0, 1, 1]));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, async () => {
      await call("PUT", form.dataset.path, { zone: read() });
      await leave(undefined, "The zone is saved.");
    });
  });
}

for (const image of document.querySelectorAll("[data-live]")) showLive(image);

const zone = document.querySelector("#zone");
if (zone) showZone(JSON.parse(zone.dataset.sides));
const form = document.querySelector("#zone-form");
if (form) editZone(form, zone.parentElement);

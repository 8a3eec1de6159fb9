// Opening a delivery. The station shows how it reads the manifest, and the user can correct that first.
import { attempt, call, leave, newKey } from "../api.js";
import { html } from "../dom.js";

const TYPING_PAUSE_MS = 400;
const PATIENCE = { patience: 120_000 }; // for a manifest of many thousands of rows

const form = document.querySelector("#new-delivery");
const { file, pasted, sheet, header_row: headerRow, number_column: numberColumn } = form.elements;
const preview = document.querySelector("#preview");
const outcome = document.querySelector("#outcome");

let chosen = {}; // the parts of the layout that the user has set
let key = newKey(); // the same form, sent again, opens no second delivery
let latest = 0;
let timer;

function withManifest() {
  const body = new FormData();
  const manifest = file.files[0] ?? (pasted.value.trim() && new File([pasted.value], "pasted.txt"));
  if (!manifest) return body;
  body.append("manifest", manifest);
  for (const [name, value] of Object.entries(chosen)) body.append(name, value);
  return body;
}

async function showPreview() {
  const asked = ++latest;
  const body = withManifest();
  preview.hidden = !body.has("manifest");
  if (preview.hidden) return;
  Object.assign(outcome, { className: "note", textContent: "Reading the manifest…" });
  const unread = { sheets: [], layout: {}, top_rows: {} };
  const reading = await call("POST", "/api/manifests/preview", body, {}, PATIENCE).catch((error) => ({
    ...unread,
    problem: error.message,
  }));
  if (asked === latest) show(reading);
}

function show({ sheets, layout, top_rows: topRows, parcels, notes, problem }) {
  const count = `${parcels?.toLocaleString("en")} ${parcels === 1 ? "parcel is" : "parcels are"} expected.`;
  outcome.textContent = problem ?? [count, ...notes].join("\n");
  outcome.className = `note typed ${problem ? "error" : notes.length ? "warning" : ""}`;

  const rows = Object.entries(topRows);
  const columns = Array.from({ length: Math.max(0, ...rows.map(([, cells]) => cells.length)) }, (_, index) => index);
  const header = topRows[layout.header_row] ?? [];
  const columnName = (index) => `Column ${index + 1}${header[index] ? `: ${header[index]}` : ""}`;
  offer(sheet, sheets.length > 1 ? sheets.map((name) => [name, name]) : [], layout.sheet);
  offer(headerRow, rows.length ? [[0, "None"], ...rows.map(([row]) => [row, `Row ${row}`])] : [], layout.header_row);
  offer(
    numberColumn,
    columns.map((index) => [index + 1, columnName(index)]),
    layout.number_column,
  );

  const tableRow = ([row, cells]) => {
    const place = Math.sign(row - layout.header_row); // above the header, the header, or below it
    const cell = (index) => {
      const className = place >= 0 && index + 1 === layout.number_column ? "chosen" : "";
      return html(place === 0 && cells[index] ? "th" : "td", { className }, cells[index] ?? "");
    };
    return html(
      "tr",
      { className: place < 0 ? "left-out" : "" },
      html("td", { className: "quiet" }, row),
      ...columns.map(cell),
    );
  };
  preview.querySelector("table").replaceChildren(...rows.map(tableRow));
}

function offer(select, options, value) {
  select.closest("label").hidden = !options.length;
  select.replaceChildren(...options.map(([value, text]) => html("option", { value }, text)));
  select.value = value ?? "";
}

form.addEventListener("input", ({ target }) => {
  key = newKey();
  if (target === file || target === pasted) {
    (target === file ? pasted : file).value = "";
    chosen = {};
  } else if (target.matches("select")) {
    chosen = { ...(target === sheet ? {} : chosen), [target.name]: target.value };
  } else {
    return;
  }
  clearTimeout(timer);
  timer = setTimeout(showPreview, target === pasted ? TYPING_PAUSE_MS : 0);
});

showPreview(); // of a manifest that was given before this script came

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, async () => {
    const body = withManifest();
    for (const name of ["reference", "carrier", "supplier"]) body.append(name, form.elements[name].value);
    const delivery = await call("POST", "/api/deliveries", body, { "idempotency-key": key }, PATIENCE);
    await leave(`/deliveries/${delivery.id}`);
  });
});

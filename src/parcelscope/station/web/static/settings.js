// The Settings pages: dialogs, and forms that show what they would do before they do it.
import { askBeforeLeaving, attempt, call } from "./api.js";
import { filledFields } from "./forms.js";

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-opens-dialog]")) target.nextElementSibling.showModal();
  if (target.matches("[data-closes-dialog]")) target.closest("dialog").close();
});

// The station answers such a form with the content of a dialog, which holds the form that makes the change.
for (const form of document.querySelectorAll("form[data-preview]")) {
  const read = () => ("asLists" in form.dataset ? fieldsAsLists(form) : filledFields(form));
  const untouched = JSON.stringify(read());
  askBeforeLeaving(() => JSON.stringify(read()) !== untouched);

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, async () => {
      const dialog = document.querySelector("#preview");
      dialog.innerHTML = (await call("POST", form.dataset.preview, read())).html; // the station has escaped it
      dialog.showModal();
    });
  });
}

/** Every value under its name, as checkboxes that share a name need. */
function fieldsAsLists(form) {
  const data = new FormData(form);
  return Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name)]));
}

// The log-in page, and the page on which a one-time link sets a password.
import { call } from "./api.js";

const form = document.querySelector("#account");
const { secret, name, password, repeated, show } = form.elements;

const passwordFields = form.querySelectorAll("[type=password]");
show.addEventListener("change", () => {
  for (const field of passwordFields) field.type = show.checked ? "text" : "password";
});

if (secret) {
  secret.value = location.hash.slice(1);
  addEventListener("hashchange", () => location.reload());
  form.addEventListener("input", () => {
    repeated.setCustomValidity(repeated.value === password.value ? "" : "The two passwords differ.");
  });
  await lookUpLink();
}

/** Show whom the link is for, or that it no longer works. */
async function lookUpLink() {
  try {
    const link = await call("POST", "/api/link", { secret: secret.value });
    if (link.name === null) {
      form.querySelector("h1").textContent = "Set up the first admin";
    } else {
      Object.assign(name, { value: link.name, readOnly: true });
      password.focus();
    }
  } catch (error) {
    const isDead = error.status === 403;
    form.hidden = isDead;
    document.querySelector("#dead-link").hidden = !isDead;
    form.querySelector("[role=alert]").textContent = error.message;
  }
}

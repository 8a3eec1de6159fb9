// The page of a one-time link: it says whom the link is for, or that it is no longer good.
import { call } from "./api.js";

const form = document.querySelector("main form");
const { secret, name, password } = form.elements;
secret.value = location.hash.slice(1);
addEventListener("hashchange", () => location.reload());

try {
  const link = await call("POST", "/api/link", { secret: secret.value });
  if (link.name === null) form.querySelector("h1").textContent = "Set up the first admin";
  else {
    Object.assign(name, { value: link.name, readOnly: true });
    password.focus();
  }
} catch (error) {
  form.querySelector("[role=alert]").textContent = error.message;
}

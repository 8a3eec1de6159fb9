// What every page does when it loads.
import { toast } from "./api.js";
import "./forms.js";
import "./keys.js";

// A page that comes back from the browser's cache would show decisions as they were.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});

const message = sessionStorage.getItem("toast");
if (message) toast(message);
sessionStorage.removeItem("toast");

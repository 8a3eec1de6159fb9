// While a queued parcel is on show, tell the station, so that it hands the parcel to nobody else.
import { regularly } from "../refresh.js";
import { csrfToken } from "../session.js";
import { send } from "../transport.js";

const IDLE_MS = 10 * 60_000; // a page that was left open must not keep its parcel for ever

/** Keep the inspection reserved, and say in `note` if another reviewer has it or has decided it. */
export function keepReservation({ id, supersedes }, note) {
  let lastActive = Date.now();
  for (const type of ["pointermove", "pointerdown", "keydown"]) {
    addEventListener(type, () => {
      lastActive = Date.now();
    });
  }

  const reserve = async () => {
    if (Date.now() - lastActive > IDLE_MS) return;
    const headers = { "x-csrf-token": csrfToken() };
    // A reservation only saves work. If it fails, the decision itself still meets any conflict.
    const reply = await send("POST", `/api/inspections/${id}/reservation`, undefined, headers).catch(() => null);
    if (!reply) return;
    const { reviewer, decision } = reply;
    if (decision && decision.id !== supersedes) {
      note.textContent = `${decision.decided_by} has just decided: ${decision.action}.`;
    } else {
      note.textContent = reviewer ? `${reviewer} is reviewing this parcel now.` : "";
    }
  };
  reserve();
  regularly(reserve);
}

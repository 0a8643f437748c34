// Sends the chosen photo to the chosen model, and shows the answer.
"use strict";

const element = (id) => document.getElementById(id);
const limit = Number(document.body.dataset.limit);
let photo = null;
let inFlight = null;

history.replaceState(null, "", location.pathname); // the token is in a cookie by now

function say(text, failed = false) {
  element("status").textContent = text;
  element("status").classList.toggle("failed", failed);
  if (failed) element("result").hidden = true;
}

function span(className, textContent = "") {
  return Object.assign(document.createElement("span"), { className, textContent });
}

function row({ label, colour, share }) {
  const item = document.createElement("li");
  const percent = share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
  item.append(span("swatch"), span("label", label), span("share", percent));
  item.firstChild.style.background = colour;
  return item;
}

async function segment() {
  if (!photo) return;
  inFlight?.abort();
  if (photo.size > limit) {
    say(`The photo is larger than the limit of ${Number((limit / 2 ** 20).toFixed(2))} MB. Choose a smaller one.`, true);
    return;
  }
  const { signal } = (inFlight = new AbortController());
  say("Segmenting…");
  element("result").classList.add("stale");
  try {
    const response = await fetch(`segment?model=${element("model").value}`, { method: "POST", body: photo, signal });
    const answer = await response.json();
    if (!response.ok) return say(answer.error, true);
    element("overlay").src = answer.overlay;
    element("legend").replaceChildren(...answer.legend.map(row));
    element("result").hidden = false;
    element("result").classList.remove("stale");
    const times = `${answer.inference_ms.toFixed(1)} ms inference, ${answer.total_ms.toFixed(0)} ms in all`;
    say(`${answer.width}×${answer.height}: ${times}`);
  } catch {
    if (!signal.aborted) say("The server does not answer. Check that it is still running.", true);
  }
}

for (const input of [element("camera"), element("file")]) {
  input.addEventListener("change", () => {
    photo = input.files[0] ?? photo;
    input.value = ""; // so that choosing the same file again is a change
    segment();
  });
}
element("model").addEventListener("change", segment);

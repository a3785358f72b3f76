// Zoom and search. Frames come callers first, with their places as percentages of the whole.
// Names are only ever read from and written to text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const frames = Array.from(byId("frames").children, (element) => ({
  element,
  x: parseFloat(element.getAttribute("x")),
  width: parseFloat(element.getAttribute("width")),
  y: parseFloat(element.getAttribute("y")),
  name: element.querySelector("text").textContent,
}));
const frameOf = new Map(frames.map((frame) => [frame.element, frame]));
const frameAt = (event) => frameOf.get(event.target.closest("svg"));
const contains = (outer, inner) => {
  const middle = inner.x + inner.width / 2;
  return outer.y <= inner.y && outer.x <= middle && middle < outer.x + outer.width;
};

function zoom(target) {
  for (const frame of frames) {
    const inside = contains(target, frame);
    const caller = !inside && contains(frame, target);
    frame.element.classList.toggle("caller", caller);
    frame.element.classList.toggle("outside", !inside && !caller);
    if (!inside && !caller) continue;
    const scale = 100 / target.width;
    frame.element.setAttribute("x", (inside ? (frame.x - target.x) * scale : 0) + "%");
    frame.element.setAttribute("width", (inside ? frame.width * scale : 100) + "%");
  }
}

// Takes a regular expression, or plain text such as "operator()" or "[read]". Lower case ignores case.
function matcher(text) {
  if (frames.some((frame) => frame.name.includes(text)) && /[^\w\s]/.test(text))
    return (name) => name.includes(text);
  try {
    const pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
    return (name) => pattern.test(name);
  } catch {
    return () => false;
  }
}

function search(text) {
  const matches = matcher(text);
  let share = 0;
  let outermost = null;
  for (const frame of frames.slice(1)) {
    const match = text !== "" && matches(frame.name);
    frame.element.classList.toggle("match", match);
    if (match && !(outermost && contains(outermost, frame))) {
      outermost = frame;
      share += frame.width;
    }
  }
  byId("matched").textContent = text ? share.toFixed(1) + "% matched" : "";
}

function reset() {
  byId("search").value = "";
  search("");
  zoom(frames[0]);
}

byId("frames").addEventListener("click", (event) => zoom(frameAt(event)));
byId("frames").addEventListener("mouseover", (event) => {
  byId("details").textContent = frameAt(event).element.querySelector("title").textContent;
});
byId("search").addEventListener("input", (event) => search(event.target.value));
byId("reset").addEventListener("click", reset);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") reset();
  if (event.key === "/" && event.target !== byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
});
byId("toolbar").removeAttribute("display");

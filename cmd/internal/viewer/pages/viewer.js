"use strict";

// Shortcut keys. Each one does what a link or the Tab key can also do.
function move(by) {
  const items = [...document.querySelectorAll("[data-item]")].filter((item) => item.checkVisibility());
  const at = items.findLastIndex((item) => item.contains(document.activeElement));
  show(items[Math.max(0, Math.min(items.length - 1, at + by))]);
}

function show(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "center" });
}

const keys = {
  j: () => move(1),
  k: () => move(-1),
  n: () => document.querySelector("a[rel=next]")?.click(),
  p: () => document.querySelector("a[rel=prev]")?.click(),
  d: () => show(document.getElementById("difference")),
  u: () => [...document.querySelectorAll("[data-up]")].at(-1).click(),
  "/": () => document.querySelector("input[type=search]")?.focus(),
  "?": () => document.getElementById("keys").togglePopover(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select") || !Object.hasOwn(keys, event.key)) {
    return;
  }
  event.preventDefault();
  keys[event.key]();
});

// A live page asks for itself again, and keeps what the reader has opened and focused.
let shown = document.querySelector("main").innerHTML;

async function refresh() {
  const main = document.querySelector("main");
  if (!main.hasAttribute("data-live")) {
    return;
  }
  try {
    const response = document.hidden ? null : await fetch(location.href);
    if (response?.ok) {
      replace(main, new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main"));
    }
  } catch {
    return; // the viewer has stopped
  }
  setTimeout(refresh, 2000);
}

function replace(main, fresh) {
  const busy = document.activeElement.matches("input, select") || !getSelection().isCollapsed;
  if (busy || fresh.innerHTML === shown) {
    return;
  }
  shown = fresh.innerHTML;
  const focusable = (root) => [...root.querySelectorAll("a, summary, [data-item]")];
  const focused = focusable(main).indexOf(document.activeElement);
  const opened = [...main.querySelectorAll("details[open]")].map((details) => details.id);
  main.replaceWith(fresh);
  opened.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  focusable(fresh)[focused]?.focus({ preventScroll: true });
}

setTimeout(refresh, 2000);

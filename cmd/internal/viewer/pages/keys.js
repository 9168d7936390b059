// Shortcut keys. Each one does what a link or the Tab key can also do.

// move goes on from the focused item or, if the reader has scrolled away from it, from what is in view.
function move(by) {
  const items = [...document.querySelectorAll("[data-item]")].filter((item) => item.checkVisibility());
  const top = Math.max(0, document.querySelector(".names")?.getBoundingClientRect().bottom ?? 0) * (scrollY > 0);
  const above = (item) => item.getBoundingClientRect().bottom <= top;
  const below = (item) => item.getBoundingClientRect().top >= innerHeight;
  let at = items.findLastIndex((item) => item.contains(document.activeElement));
  if (at >= 0 && !above(items[at]) && !below(items[at])) {
    at += by;
  } else {
    at = by > 0 ? items.findLastIndex(above) + 1 : items.findLastIndex((item) => !below(item));
  }
  show(items[Math.max(0, Math.min(items.length - 1, at))]);
}

function show(element) {
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "center" });
}

function search() {
  const box = document.querySelector("main input[type=search]") ?? document.querySelector("input[type=search]");
  box.focus();
  box.select();
}

// leave closes an open menu and leaves a form's field, so that the other keys work again. The browser closes
// the list of keys by itself.
function leave(event) {
  document.querySelectorAll("details.menu").forEach((menu) => menu.removeAttribute("open"));
  if (event.target.matches("input, select")) {
    event.preventDefault(); // or a search box is emptied, and no longer agrees with its results
    event.target.value = event.target.defaultValue ?? event.target.value;
    event.target.blur();
    document.getElementById("keys").hidePopover();
  }
}

const keys = {
  j: () => move(1),
  k: () => move(-1),
  n: () => document.querySelector("a[rel=next]")?.click(),
  p: () => document.querySelector("a[rel=prev]")?.click(),
  d: () => show(document.getElementById("difference")),
  u: () => [...document.querySelectorAll("[data-up]")].at(-1).click(),
  "/": search,
  "?": () => document.getElementById("keys").togglePopover(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) {
    return;
  }
  if (event.key === "Escape") {
    leave(event);
  } else if (!event.target.matches("input, select") && Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});

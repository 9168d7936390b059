// The reader's place on a page is what is open, expanded and focused, and how far the page is scrolled. It
// survives a reload, going back, and the refresh of a live page.
const focusSelector = "main :is(a, summary, [data-item])";

// keyOf names an element by its position within the nearest part that has an id, so that the name holds when
// a live page grows elsewhere.
function keyOf(element, selector) {
  const part = element.closest("[id]");
  return [part.id, [...part.querySelectorAll(selector)].indexOf(element)];
}

function elementOf([id, position], selector) {
  const part = document.getElementById(id);
  return position < 0 ? part : part?.querySelectorAll(selector)[position];
}

function currentPlace() {
  return {
    opened: [...document.querySelectorAll("main details[open][id]")].map((details) => details.id),
    expanded: [...document.querySelectorAll(".expanded")].map((box) => keyOf(box, boxSelector)),
    focused: document.activeElement.matches(focusSelector) ? keyOf(document.activeElement, focusSelector) : null,
    top: scrollY,
  };
}

function returnTo(place) {
  place.opened.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
  place.expanded.map((key) => elementOf(key, boxSelector)).filter(Boolean).forEach((box) => expand(box, true));
  watchBoxes();
  if (place.focused) {
    elementOf(place.focused, focusSelector)?.focus({ preventScroll: true });
  }
  scrollTo(0, place.top);
}

// reveal brings the first match of a search into view, or else the long text that the address names.
function reveal() {
  const target = document.querySelector(":target");
  const match = (target ?? document.querySelector("[data-reveal]"))?.querySelector("mark");
  const box = (match ?? target)?.closest(boxSelector);
  if (box && overflows(box)) {
    expand(box, true);
  }
  if (match && (target || match.getBoundingClientRect().bottom > innerHeight)) {
    match.scrollIntoView({ block: "center" });
  } else if (box) {
    target.scrollIntoView();
  }
}

const placeKey = "place " + location.pathname + location.search;

addEventListener("pagehide", () => {
  document.querySelectorAll("details.menu").forEach((menu) => menu.removeAttribute("open"));
  sessionStorage.setItem(placeKey, JSON.stringify(currentPlace()));
});

addEventListener("pageshow", (event) => {
  if (event.persisted) {
    return; // the browser kept the whole page
  }
  const place = performance.getEntriesByType("navigation")[0]?.type !== "navigate" && JSON.parse(sessionStorage.getItem(placeKey));
  if (place) {
    returnTo(place);
  } else {
    watchBoxes();
    document.querySelector(":target")?.scrollIntoView();
    reveal();
  }
});

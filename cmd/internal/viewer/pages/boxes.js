// A long text is shown in a box of limited height. One that overflows gets a button that shows all of it.
const boxSelector = "main :is(pre, .goal, .reasoning, .said, .action code, .advice ul)";

const boxSizes = new ResizeObserver((changes) => {
  for (const { target: box } of changes) {
    if (box.scrollHeight > box.clientHeight + 4) {
      buttonOf(box);
    }
  }
});

function buttonOf(box) {
  if (!box.nextElementSibling?.matches("button.expand")) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "expand", textContent: "Show all" });
    button.addEventListener("click", () => {
      expand(box, !box.classList.contains("expanded"));
      box.classList.contains("expanded") || button.scrollIntoView({ block: "nearest" });
    });
    box.after(button);
  }
  return box.nextElementSibling;
}

function expand(box, whole) {
  box.classList.toggle("expanded", whole);
  buttonOf(box).textContent = whole ? "Show less" : "Show all";
}

// watchBoxes adds the buttons at once, so that the page has its final height before anything scrolls it.
// The observer adds those of boxes that come into view later, or get narrower.
function watchBoxes() {
  const boxes = [...document.querySelectorAll(boxSelector)];
  boxSizes.disconnect();
  boxes.filter((box) => box.scrollHeight > box.clientHeight + 4).forEach(buttonOf);
  boxes.forEach((box) => boxSizes.observe(box));
}

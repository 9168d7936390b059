// A long text is shown in a box of limited height. One that overflows gets a button that shows all of it.
const boxSelector = "main :is(pre, .goal, .reasoning, .said, .action code, .advice ul)";

const boxSizes = new ResizeObserver((changes) => fitButtons(changes.map((change) => change.target)));

const overflows = (box) => box.scrollHeight > box.clientHeight + 4;

// fitButtons measures every box before it changes any, so that the page is laid out once.
function fitButtons(boxes) {
  const needed = boxes.map((box) => overflows(box) || box.classList.contains("expanded"));
  boxes.forEach((box, i) => {
    if (needed[i]) {
      buttonOf(box);
    } else if (box.nextElementSibling?.matches("button.expand")) {
      box.nextElementSibling.remove();
    }
  });
}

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
// The observer looks after boxes that come into view later, or change their width.
function watchBoxes() {
  const boxes = [...document.querySelectorAll(boxSelector)];
  boxSizes.disconnect();
  fitButtons(boxes);
  boxes.forEach((box) => boxSizes.observe(box));
}

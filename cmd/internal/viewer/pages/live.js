// An open page follows the runs. It asks for itself again when their version changes, or every time if it is
// live, and says so if the viewer does not answer.
let shown = document.querySelector("main").innerHTML;
let answered = new Date();

// A tunnel that has broken may never answer.
const ask = (url) => fetch(url, { signal: AbortSignal.timeout(20_000) });

// refresh returns what keeps the page from being up to date, or "".
async function refresh() {
  const main = document.querySelector("main");
  if (!main.hasAttribute("data-live") && (await (await ask("/version")).text()) === main.dataset.version) {
    return "";
  }
  const response = await ask(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  // A page that is no longer found must go, because its content may have been erased.
  if (!response.ok && response.status !== 404 && !main.querySelector("#problem")) {
    return "This page cannot be brought up to date: " + (fresh?.querySelector("#problem")?.textContent ?? response.statusText);
  }
  for (const id of ["progress", "trail"]) {
    if (document.getElementById(id).innerHTML !== page.getElementById(id).innerHTML) {
      document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
    }
  }
  document.title = page.title;
  await replace(main, fresh);
  return "";
}

async function replace(main, fresh) {
  const html = fresh.innerHTML;
  if (html === shown) {
    main.toggleAttribute("data-live", fresh.hasAttribute("data-live"));
    main.dataset.version = fresh.dataset.version;
    return;
  }
  document.adoptNode(fresh);
  await Promise.allSettled([...fresh.querySelectorAll("img")].map((image) => image.decode())); // or the page would jump
  const editing = [...main.querySelectorAll("input, select")].some((field) => field === document.activeElement || field.value !== (field.defaultValue ?? field.value));
  if (editing || !getSelection().isCollapsed) {
    return;
  }
  const place = currentPlace();
  main.replaceWith(fresh);
  shown = html;
  returnTo(place);
}

async function follow() {
  if (!document.hidden) {
    const problem = await refresh().catch(() => "The viewer does not answer. Start “agentrt view” again on this port, and the page will recover.");
    const notice = document.getElementById("stale");
    const text = problem && `${problem} It is shown as it was at ${answered.toLocaleTimeString()}.`;
    if (notice.textContent !== text) {
      notice.textContent = text;
    }
    answered = problem ? answered : new Date();
  }
  setTimeout(follow, 2000);
}

setTimeout(follow, 2000);

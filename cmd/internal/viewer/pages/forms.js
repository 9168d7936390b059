// A filter's fields always say what the rows below them show.
document.addEventListener("change", (event) => {
  if (event.target.matches("form[data-filter] select")) {
    event.target.form.requestSubmit();
  }
});

// A tab beside a filter takes along what has been typed and not yet applied.
document.addEventListener("click", (event) => {
  const tab = event.target.closest(".tabs a");
  const form = tab?.closest(".toolbar")?.querySelector("form[data-filter]");
  if (form) {
    const url = new URL(tab.href);
    form.querySelectorAll("select, input[type=search]").forEach((field) => url.searchParams.set(field.name, field.value));
    tab.href = url;
  }
});

// On going back, a browser restores what was chosen last, which is the filter of the page that came next.
addEventListener("pageshow", (event) => {
  if (event.persisted) { // otherwise autocomplete="off" prevents that
    setTimeout(() => document.querySelectorAll("form").forEach((form) => form.reset()));
  }
});

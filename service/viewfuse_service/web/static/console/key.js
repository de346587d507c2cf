// The API key: asked for when the service wants one, and kept for as long as the tab is open.

const STORED_AS = "viewfuse-api-key";
const dialog = document.getElementById("key-dialog");
const forget = document.getElementById("forget-key");
let asking = null;

export function authorization() {
  const key = sessionStorage.getItem(STORED_AS);
  return key ? { Authorization: `Bearer ${key}` } : {};
}

/** Settles once a key has been typed. Requests that were refused together share one dialog. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const form = dialog.querySelector("form");
    form.querySelector(".error").hidden = !sessionStorage.getItem(STORED_AS);
    sessionStorage.removeItem(STORED_AS);
    // Nothing works without a key, so Escape does not dismiss it.
    dialog.onclose = () => asking && dialog.showModal();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(STORED_AS, form.querySelector("input").value.trim());
      asking = null;
      forget.hidden = false;
      form.reset();
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

forget.hidden = !sessionStorage.getItem(STORED_AS);
forget.onclick = () => {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
};

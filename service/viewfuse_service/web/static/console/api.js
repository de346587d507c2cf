// Calls /v1. Everything goes through fetch, since only that can carry the key.

import { askForKey, authorization } from "./key.js";

// Short enough for the proxies that usually stand in between.
const WAIT = { Prefer: "wait=25" };
const RECONNECT_MS = 1000;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Gives a good reply, or throws the service's own words. It asks again for what is not ready. */
async function send(path, { headers, ...request } = {}) {
  for (;;) {
    const key = authorization();
    const reply = await fetch(`v1/${path}`, { ...request, headers: { ...headers, ...key } }).catch(
      (error) => {
        throw request.signal?.aborted ? error : new Error("The service cannot be reached. Is it running?");
      },
    );
    if (reply.ok) return reply;
    const problem = await reply.json().catch(() => ({}));
    if (reply.status === 401) {
      // Another request may have got a new key meanwhile.
      if (key.Authorization === authorization().Authorization) await askForKey();
    } else if (problem.code === "not_ready") await pause(RECONNECT_MS);
    else throw new Error(problem.detail ?? `The service answered ${reply.status} ${reply.statusText}.`);
  }
}

const json = async (path, request) => (await send(path, request)).json();

export const get = (path, signal) => json(path, { signal });
export const getWhenEnded = (path, signal) => json(path, { signal, headers: WAIT });
export const remove = (path) => json(path, { method: "DELETE" });
export const postForm = (path, body) => json(path, { method: "POST", body, headers: WAIT });

export const post = (path, body) =>
  json(path, { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

export async function download(path, filename) {
  const href = URL.createObjectURL(await (await send(path)).blob());
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The data of each server-sent event, until the stream ends or breaks. */
export async function* events(path, signal) {
  const reader = (await send(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    yield* lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
  }
}

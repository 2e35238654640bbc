// A device that joins tasks of words, written from docs/wire.md on WebCrypto and no packages.
//
//     node examples/client.mjs http://127.0.0.1:8000 trust.json state.json < text
//
// trust.json has the keys of a trust file. Running the command is the consent. This is for trials:
// it verifies SEV-SNP and simulated evidence only, and has no scrubber but `plainWords`.

import { webcrypto } from "node:crypto";
import { open, readFile, rename } from "node:fs/promises";
import { dirname } from "node:path";
import { text as readAll } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

import { snpClaims } from "./snp.mjs";

const { subtle } = webcrypto;
const SIZE = 768;
const CEILINGS = { task: { epsilon: 8, delta: 1e-6 }, total: { epsilon: 65, delta: 1e-5, order: 2 } };

/** `check` is a number from the specification's table, "form", "budget", or an error's code. */
export class Refusal extends Error {
  constructor(check, reason) {
    super(reason);
    this.check = check;
  }
}

function demand(holds, check, reason) {
  if (!holds) throw new Refusal(check, reason);
}

// Bytes and records

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const sha256 = async (...parts) => Buffer.from(await subtle.digest("SHA-256", join(...parts)));
const uint32 = (n) => [n >>> 24, n >>> 16, n >>> 8, n];
const within = (some, all) => some.every((item) => all.includes(item));
export const digest = async (record) => (await sha256(canonical(record))).toString("hex");

export function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  return `{${Object.keys(value).sort().map((key) => `${canonical(key)}:${canonical(value[key])}`)}}`;
}

function unhex(text) {
  demand(/^([0-9a-f]{2})*$/.test(text), "form", "bytes are not lower-case hex");
  return Buffer.from(text, "hex");
}

function fields(record, names, check = "form") {
  const found = Object.keys(record ?? {}).sort().join(" ");
  demand(found === names, check, `expected the fields ${names}, found ${found}`);
}

function parse(text) {
  const record = JSON.parse(text);
  demand(canonical(record) === text, "form", "the record is not canonical");
  return record;
}

async function signed(key, signature, ...message) {
  const verifier = await subtle.importKey("raw", key, "Ed25519", false, ["verify"]);
  return subtle.verify("Ed25519", verifier, signature, join(...message));
}

// The log

function readNote(note) {
  const end = note.lastIndexOf("\n\n") + 1;
  const [origin, size, root] = note.split("\n");
  demand(end > 0 && /^(0|[1-9]\d*)$/.test(size), 1, "the checkpoint is malformed");
  const lines = [...note.slice(end).matchAll(/^— (\S+) (\S+)$/gm)];
  return { origin, size: Number(size), root: Buffer.from(root, "base64"), text: note.slice(0, end), lines };
}

/** The names of those of `keys` that signed. A trusted key's line that does not verify is a refusal. */
async function signers({ text, lines }, keys, check) {
  const names = [];
  for (const key of new Set(keys)) {
    const [, name, id, encoded] = key.match(/^([^+]+)\+([0-9a-f]{8})\+(.+)$/);
    const typed = Buffer.from(encoded, "base64");
    const own = lines
      .filter((line) => line[1] === name)
      .map((line) => Buffer.from(line[2], "base64"))
      .filter((line) => line.toString("hex", 0, 4) === id);
    for (const line of own) {
      const cosigned = typed[0] === 4;
      demand(line.length === (cosigned ? 76 : 68), check, `${name}'s signature is malformed`);
      const prefix = cosigned ? `cosignature/v1\ntime ${line.readBigUInt64BE(4)}\n` : "";
      demand(await signed(typed.subarray(1), line.subarray(-64), prefix, text), check, `${name}'s signature is wrong`);
    }
    if (own.length) names.push(name);
  }
  return names;
}

/** RFC 9162's walk from a node to the root. Also gives the root of the tree that ends at that node. */
async function climb(hash, index, last, proof, check) {
  let [root, prefix] = [hash, hash];
  for (const sibling of proof) {
    demand(last > 0, check, "the proof is too long");
    if (index % 2 || index === last) {
      [root, prefix] = [await sha256([1], sibling, root), await sha256([1], sibling, prefix)];
      while (index && index % 2 === 0) [index, last] = [index / 2, Math.floor(last / 2)];
    } else {
      root = await sha256([1], root, sibling);
    }
    [index, last] = [Math.floor(index / 2), Math.floor(last / 2)];
  }
  demand(last === 0, check, "the proof is too short");
  return { root, prefix };
}

async function checkLogged(logged, anchors) {
  fields(logged, "checkpoint consistency entry index proof");
  const head = readNote(logged.checkpoint);
  demand((await signers(head, anchors.log_keys, 1)).includes(head.origin), 1, "no trusted log signed");
  demand((await signers(head, anchors.witnesses, 2)).length >= anchors.quorum, 2, "too few witnesses cosigned");
  let leaf = Buffer.from(canonical({ entry: logged.entry }));
  if (leaf.length > 65535) leaf = canonical({ sha256: (await sha256(leaf)).toString("hex") });
  demand(logged.index >= 0 && logged.index < head.size, 3, "the entry lies outside the log");
  const { root } = await climb(await sha256([0], leaf), logged.index, head.size - 1, logged.proof.map(unhex), 3);
  demand(root.equals(head.root), 3, "the entry is not in the log");
  return head;
}

async function checkExtends(old, head, consistency) {
  if (old.size === 0 || (old.size === head.size && old.root.equals(head.root))) return;
  const proof = consistency.find(({ size }) => size === old.size)?.proof.map(unhex);
  demand(old.size < head.size && proof?.length, 4, "the log does not extend the one last seen");
  let [index, last] = [old.size - 1, head.size - 1];
  while (index % 2) [index, last] = [(index - 1) / 2, Math.floor(last / 2)];
  const { root, prefix } = await climb(index ? proof.shift() : old.root, index, last, proof, 4);
  demand(root.equals(head.root) && prefix.equals(old.root), 4, "the log has been rewritten");
}

// The task

async function simulatedClaims(parts) {
  const [root, claims, signature] = parts;
  demand(parts.length === 3 && root.length === 32, 5, "the evidence is malformed");
  demand(await signed(root, signature, "hushword simulated evidence 1\n", claims), 5, "the evidence is forged");
  const [measurement, bound] = [claims.toString("hex", 0, 32), claims.toString("hex", 32)];
  return { assurance: "simulated", root: (await sha256(root)).toString("hex"), measurement, bound };
}

export async function checkEvidence({ kind, parts }, at, key, anchors) {
  const verify = new Map([["simulated", simulatedClaims], ["snp", snpClaims]]).get(kind);
  demand(verify, 5, `this client cannot verify ${kind} evidence`);
  demand(!anchors.policy?.crls?.length, 5, "this client cannot read revocation lists");
  const claims = await verify(parts.map(unhex), at, anchors.policy?.snp ?? []).catch((error) => {
    throw new Refusal(5, error.message);
  });
  demand(anchors.assurances.includes(claims.assurance), 5, `a ${claims.assurance} root is not accepted`);
  demand(anchors.roots.includes(claims.root), 5, "the root is not trusted");
  demand(anchors.measurements.includes(claims.measurement), 5, "the code is not trusted");
  demand(claims.bound === key, 5, "the evidence is for other keys");
}

/** That a task's policy demands no less than ours, which may leave out any key. */
export function checkPolicy(theirs, ours = {}) {
  for (const { product, ...levels } of ours.snp ?? []) {
    for (const [name, least] of Object.entries(levels)) {
      const floors = theirs.snp.filter((floor) => floor.product === product).map((floor) => floor[name]);
      demand(Math.max(0, ...floors) >= least, 8, `the task admits an older ${name}`);
    }
  }
  for (const name of ["intel_evaluation", "android_patch"]) {
    demand(theirs[name] >= (ours[name] ?? 0), 8, `the task admits an older ${name}`);
  }
  for (const name of ["crls", "android_revoked"]) {
    demand(within(ours[name] ?? [], theirs[name]), 8, `the task lacks some ${name}`);
  }
  for (const name of ["sgx_mitigated", "tpm_roots", "psa_roots"]) {
    demand(within(theirs[name], ours[name] ?? []), 8, `the task concedes ${name}`);
  }
}

function checkAdmitted(theirs, ours) {
  fields(theirs, "assurances devices log_keys measurements policy quorum roots witnesses");
  for (const name of ["assurances", "roots", "measurements", "log_keys"]) {
    demand(within(theirs[name], ours[name]), 8, `the task admits other ${name}`);
  }
  demand(!ours.devices && !theirs.devices, 8, "this client has no attested key");
  checkPolicy(theirs.policy, ours.policy);
  const strangers = theirs.witnesses.filter((key) => !ours.witnesses.includes(key)).length;
  demand(Math.max(0, theirs.quorum - strangers) >= ours.quorum, 9, "the task demands too few witnesses");
}

/** The normal distribution function: Marsaglia's series in the middle, Laplace's fraction in the tails. */
function normal(x) {
  if (x > 0) return 1 - normal(-x);
  const density = Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);
  let sum = 0;
  if (x > -2) {
    for (let n = 1, term = x; n < 99; n += 2, term *= (x * x) / n) sum += term;
    return 0.5 + density * sum;
  }
  for (let n = 300; n > 0; n--) sum = n / (sum - x);
  return density / (sum - x);
}

export function wordsDelta({ survey_epsilon: s, vote_epsilon, multiplier: m, delta }, epsilon) {
  const v = vote_epsilon ?? 0;
  const odds = (x) => 1 / (1 + Math.exp(-x));
  const gaussian = (x) => normal(1 / (2 * m) - m * x) - Math.exp(x) * normal(-1 / (2 * m) - m * x);
  const vote = (x) => odds(v) * Math.max(0, -Math.expm1(x - v)) + odds(-v) * Math.max(0, -Math.expm1(x + v));
  const worst = (x) => Math.max(gaussian(x), vote(x));
  const [p, q] = [odds(s), odds(-s)];
  return p * p * worst(epsilon - 2 * s) + 2 * p * q * worst(epsilon) + q * q * worst(epsilon + 2 * s) + delta;
}

function checkCost({ stages, guarantee, tokeniser }, ceiling) {
  const [stage] = stages;
  demand(stages.length === 1 && stage.workload === "words" && tokeniser === 1, 10, "the work is unknown");
  fields(stage, "delta multiplier survey_epsilon vote_epsilon workload");
  fields(guarantee, "delta epsilon epsilon_unamplified");
  const numbers = [stage.delta, stage.multiplier, stage.survey_epsilon, stage.vote_epsilon ?? 1];
  demand(numbers.every((number) => number > 0), "form", "the stage's numbers must be positive");
  for (const epsilon of [guarantee.epsilon, guarantee.epsilon_unamplified]) {
    demand(wordsDelta(stage, epsilon) <= guarantee.delta, 10, "the task understates its ε");
  }
  const affordable = guarantee.epsilon_unamplified <= ceiling.epsilon && guarantee.delta <= ceiling.delta;
  demand(affordable, 10, "the task costs more than the ceiling");
}

/** Checks 1 to 12. `files` maps names to bytes, and `remembered` has a checkpoint for each log. */
export async function checkRound(announcement, files, trust, remembered, now) {
  const anchors = { assurances: ["hardware"], witnesses: [], quorum: 0, ...trust.anchors };
  const record = parse(announcement);
  fields(record, "offer receipt");
  const head = await checkLogged(record.offer, anchors);
  const { entry: offer, consistency, checkpoint } = record.offer;
  demand(offer.kind === "offer", 3, "the entry is no offer");
  fields(offer, "evidence keys kind task time");
  const { task, keys } = offer;
  fields(offer.evidence, "kind parts");
  fields(keys, "expires role sealing signing task");
  fields(task, "anchors expires format guarantee inputs language stages tokeniser");
  const old = remembered.map(readNote).find(({ origin }) => origin === head.origin);
  if (old) await checkExtends(old, head, consistency);
  const key = await digest(keys);
  await checkEvidence(offer.evidence, offer.time, key, anchors);
  const bound = keys.role === "keyholder" && keys.task === (await digest(task)) && task.format === 1;
  demand(bound, 6, "the keys are not for this task");
  const life = task.expires - offer.time;
  demand(life > 0 && life <= 90 * 86400 && now < task.expires, 7, "the task has expired, or lasts too long");
  checkAdmitted(task.anchors, anchors);
  checkCost(task, trust.task);
  demand(record.receipt === null, 11, "the task's only step is over");
  const listing = {};
  for (const [name, bytes] of Object.entries(files)) listing[name] = (await sha256(bytes)).toString("hex");
  demand(canonical(listing) === canonical(task.inputs), 12, "the files are not the task's");
  const others = remembered.filter((note) => readNote(note).origin !== head.origin);
  return { key, keys, task, checkpoints: [...others, checkpoint] };
}

/** The ε that these stages of words come to under the trust file's `total`. */
export function spent(stages, { delta, order: a }) {
  const pure = (x) => Math.log((Math.exp((a - 1) * x) + Math.exp(-a * x)) / (1 + Math.exp(-x))) / (a - 1);
  let [failures, divergence] = [0, 0];
  for (const { survey_epsilon, vote_epsilon, multiplier, delta: failure } of stages) {
    failures += failure;
    divergence += 2 * pure(survey_epsilon) + Math.max(pure(vote_epsilon ?? 0), a / (2 * multiplier ** 2));
  }
  return failures > delta / 2 ? Infinity : divergence + Math.log(1 - 1 / a) - Math.log((a * delta) / 2) / (a - 1);
}

// The upload

/** Chooses among `typed`, the words of a person's text, and lays them out. */
export function contribution(typed, known, language) {
  const found = new Map();
  for (const word of typed) {
    const folded = word.toLocaleLowerCase(language);
    if (known.has(folded) || [...folded].length < 2 || Buffer.byteLength(folded) > 64) continue;
    found.set(folded, [...(found.get(folded) ?? []), word]);
  }
  const often = (forms, form) => forms.filter((other) => other === form).length;
  const ranked = [...found]
    .map(([folded, forms]) => ({
      word: [...new Set(forms)].sort((a, b) => often(forms, b) - often(forms, a))[0],
      count: Math.min(forms.length, 255),
      length: [...folded].length,
      luck: webcrypto.getRandomValues(new Uint32Array(1))[0],
    }))
    .sort((a, b) => Math.min(b.count, 8) - Math.min(a.count, 8) || a.length - b.length || a.luck - b.luck);
  const lay = (words) =>
    join(uint32(typed.length), [words.length], words.map(({ count }) => count), words.map(({ word }) => word).join("\n"));
  const chosen = [];
  for (const next of ranked) {
    if (chosen.length < 50 && lay([...chosen, next]).length < SIZE) chosen.push(next);
  }
  return lay(chosen);
}

/** In place of a scrubber: only what is letters from space to space, but for closing punctuation. */
const plainWords = (text) =>
  text.normalize("NFC").replaceAll("’", "'").match(/(?<!\S)\p{L}[\p{L}\p{M}]*('\p{L}+)?(?=[.,!?]*(\s|$))/gu) ?? [];

async function hmac(key, ...message) {
  const mac = await subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return Buffer.from(await subtle.sign("HMAC", mac, join(...message)));
}

/** RFC 9180's labelled HKDF. No output here is longer than one block, and an empty salt is a block of zeros. */
function labelled(suite) {
  return {
    extract: (salt, label, secret) => hmac(salt ?? Buffer.alloc(32), "HPKE-v1", suite, label, secret),
    expand: async (key, label, info, length) =>
      (await hmac(key, [0, length], "HPKE-v1", suite, label, info, [1])).subarray(0, length),
  };
}

/** `id` is 16 random bytes, and `ephemeral` a new X25519 key pair. */
export async function seal(keys, round, content, id, ephemeral) {
  const header = join([1], id);
  const info = join("hushword upload", unhex(keys.task), unhex(await digest(keys)), uint32(round), header);
  const recipient = await subtle.importKey("raw", unhex(keys.sealing), "X25519", false, []);
  const agreed = await subtle.deriveBits({ name: "X25519", public: recipient }, ephemeral.privateKey, 256);
  const enc = await subtle.exportKey("raw", ephemeral.publicKey);
  const kem = labelled(join("KEM", [0, 0x20]));
  const shared = await kem.expand(
    await kem.extract(null, "eae_prk", agreed), "shared_secret", join(enc, unhex(keys.sealing)), 32);
  const { extract, expand } = labelled(join("HPKE", [0, 0x20, 0, 1, 0, 1]));
  const context = join([0], await extract(null, "psk_id_hash", ""), await extract(null, "info_hash", info));
  const secret = await extract(shared, "secret", "");
  const key = await subtle.importKey("raw", await expand(secret, "key", context, 16), "AES-GCM", false, ["encrypt"]);
  const iv = await expand(secret, "base_nonce", context, 12);
  const plaintext = join(uint32(content.length), content, Buffer.alloc(SIZE - content.length));
  return join(header, enc, await subtle.encrypt({ name: "AES-GCM", iv }, key, plaintext));
}

// The shell

async function call(url, body) {
  const headers = { "content-type": "application/octet-stream" };
  for (let attempt = 0; ; attempt++) {
    const answer = await fetch(url, body && { method: "POST", headers, body }).catch(() => null);
    if (answer?.ok) return Buffer.from(await answer.arrayBuffer());
    const after = Number(answer?.headers.get("retry-after"));
    if (answer && answer.status < 500 && !after) {
      const { error, message } = await answer.json();
      throw new Refusal(error, message);
    }
    if (attempt === 5) throw new Error(`${url} is away`);
    await new Promise((done) => setTimeout(done, (after + 2 ** attempt * Math.random()) * 1000));
  }
}

async function save(path, state) {
  const file = await open(`${path}.new`, "w", 0o600);
  await file.writeFile(JSON.stringify(state));
  await file.sync();
  await file.close();
  await rename(`${path}.new`, path);
  const folder = await open(dirname(path));
  await folder.sync();
  await folder.close();
}

/** Checks a listed round, and gives the state in which it is charged for and its upload waits. */
async function prepare(server, listed, trust, state, text) {
  const route = `${server}/v1/tasks/${listed.key}/rounds/0`;
  const files = {};
  for (const [name, hash] of Object.entries(listed.files)) files[name] = await call(`${server}/v1/files/${hash}`);
  const seen = state.checkpoints.map((note) => `seen=${readNote(note).size}`).join("&");
  const announcement = (await call(`${route}/announcement?${seen}`)).toString();
  const { key, keys, task, checkpoints } = await checkRound(announcement, files, trust, state.checkpoints, Date.now() / 1000);
  demand(key === listed.key, "form", "the announcement is of another task");
  const [stage] = task.stages;
  const stages = [...Object.values(state.charges).map((charge) => charge.stage), stage];
  demand(spent(stages, trust.total) <= trust.total.epsilon, "budget", "the budget is used up");
  await call(`${route}/places`, Buffer.alloc(0));
  const words = contribution(plainWords(text), new Set(files["known.txt"].toString().split("\n")), task.language);
  const ephemeral = await subtle.generateKey("X25519", false, ["deriveBits"]);
  const upload = await seal(keys, 0, words, webcrypto.getRandomValues(new Uint8Array(16)), ephemeral);
  return { ...state, checkpoints, charges: { ...state.charges, [key]: { stage, upload: upload.toString("hex") } } };
}

export async function main(server, trustPath, statePath, text) {
  const trust = { ...CEILINGS, ...JSON.parse(await readFile(trustPath)) };
  let state = await readFile(statePath).then(JSON.parse, (error) => {
    if (error.code !== "ENOENT") throw error;
    return { format: 1, charges: {}, checkpoints: [] };
  });
  for (const listed of parse((await call(`${server}/v1/tasks`)).toString()).tasks) {
    if (listed.workload !== "words" || !listed.collecting) continue;
    try {
      if (!state.charges[listed.key]) await save(statePath, (state = await prepare(server, listed, trust, state, text)));
      const charge = state.charges[listed.key];
      if (!charge.upload) continue;
      await call(`${server}/v1/tasks/${listed.key}/rounds/0/uploads`, unhex(charge.upload));
      charge.upload = null;
      await save(statePath, state);
      console.log(`sent ${listed.key}`);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      console.error(`refused ${listed.key}: ${error.message} (${error.check})`);
      process.exitCode = 1;
    }
  }
}

if (import.meta.url === pathToFileURL(process.argv[1]).href) {
  await main(...process.argv.slice(2, 5), await readAll(process.stdin));
}

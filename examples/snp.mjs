// AMD SEV-SNP evidence on WebCrypto, with the checks that docs/attestation.md lists.
// Offsets are those of ATTESTATION_REPORT in AMD's firmware ABI (56860). It reads no revocation list.

import { webcrypto } from "node:crypto";

const { subtle } = webcrypto;

/** SHA-256 of each product's ARK certificate. */
const ROOTS = {
  "69d063b45344d26a2e94e1f4210de49ef555308287d4c174445c95639a540bcd": "milan",
  "4c6598d19c18719c5dfd4a7d335f674e5bfe1d8f800cea2cf270c10d103db2f1": "genoa",
  "1f084161a44bb6d93778a904877d4819cafa5d05ef4193b2ded9dd9c73dd3f6a": "turin",
};
const SIZE = 0x4a0;
const SIGNED = 0x2a0;
const DEBUG_OR_MIGRATION = (1 << 19) | (1 << 18);

/** The object identifier 1.3.6.1.4.1.3704.1, under which AMD's extensions lie. */
const AMD = "2b060104019c7801";
const TCB_ARCS = { bootloader: "01", tee: "02", snp: "03", microcode: "08", fmc: "09" };
const TCB_BYTES = { bootloader: 0, tee: 1, snp: 6, microcode: 7 };
const TURIN_TCB_BYTES = { fmc: 0, bootloader: 1, tee: 2, snp: 3, microcode: 7 };

function demand(holds, reason) {
  if (!holds) throw new Error(reason);
}

/** The DER values that follow one another in `bytes`. */
function values(bytes) {
  const found = [];
  while (bytes.length) {
    const more = bytes[1] > 127 ? bytes[1] - 128 : 0;
    const end = 2 + more + (more ? bytes.readUIntBE(2, more) : bytes[1]);
    demand(end <= bytes.length, "a certificate is cut short");
    found.push({ whole: bytes.subarray(0, end), inside: bytes.subarray(2 + more, end) });
    bytes = bytes.subarray(end);
  }
  return found;
}

function seconds({ inside }) {
  const [, year, ...rest] = inside.toString().match(/^(?:20)?(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)Z$/).map(Number);
  return Date.UTC(2000 + year, rest[0] - 1, ...rest.slice(1)) / 1000;
}

async function certificate({ whole, inside }) {
  const [body, , signature] = values(inside);
  const [, , , , validity, , key, wrapped] = values(body.inside);
  const extensions = values(values(wrapped.inside)[0].inside).map((extension) => values(extension.inside));
  return {
    fingerprint: Buffer.from(await subtle.digest("SHA-256", whole)).toString("hex"),
    body: body.whole,
    signature: signature.inside.subarray(1),
    life: values(validity.inside).map(seconds),
    key: key.whole,
    extensions: new Map(extensions.map((parts) => [parts[0].inside.toString("hex"), parts.at(-1).inside])),
  };
}

/** From PEM or DER. */
function certificates(file) {
  const blocks = [...file.toString("latin1").matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END/g)];
  const der = blocks.length ? Buffer.concat(blocks.map((block) => Buffer.from(block[1], "base64"))) : file;
  return Promise.all(values(der).map(certificate));
}

/** The leaf, and the fingerprint of the ARK that it leads to. */
async function checkChain(leafFile, issuersFile, at) {
  const [leaves, issuers] = [await certificates(leafFile), await certificates(issuersFile)];
  demand(leaves.length === 1 && issuers.length === 2, "the chain is not a leaf, an ASK and an ARK");
  const chain = [leaves[0], ...(ROOTS[issuers[0].fingerprint] ? issuers.reverse() : issuers)];
  demand(ROOTS[chain[2].fingerprint], "the chain leads to a foreign root");
  for (const index of [1, 0]) {
    const key = await subtle.importKey("spki", chain[index + 1].key, { name: "RSA-PSS", hash: "SHA-384" }, false, ["verify"]);
    const { signature, body } = chain[index];
    demand(await subtle.verify({ name: "RSA-PSS", saltLength: 48 }, key, signature, body), "a certificate is forged");
  }
  demand(chain.every(({ life }) => life[0] <= at && at <= life[1]), "a certificate is not valid at that time");
  return [chain[0], chain[2].fingerprint];
}

/** r and s are little-endian, in 72 bytes each, and zeros follow. */
async function checkSignature(report, leaf) {
  const [r, s] = [SIGNED, SIGNED + 72].map((start) => Buffer.from(report.subarray(start, start + 48)).reverse());
  const rest = Buffer.concat([report.subarray(SIGNED + 48, SIGNED + 72), report.subarray(SIGNED + 120)]);
  const key = await subtle.importKey("spki", leaf.key, { name: "ECDSA", namedCurve: "P-384" }, false, ["verify"]);
  const valid = await subtle.verify({ name: "ECDSA", hash: "SHA-384" }, key, Buffer.concat([r, s]), report.subarray(0, SIGNED));
  demand(valid && !rest.some(Boolean), "the report's signature is wrong");
}

/** Broken firmware could sign any report, so its levels and its chip must be those that AMD certified. */
function checkEndorsement(report, { extensions }, layout) {
  for (const [name, byte] of Object.entries(layout)) {
    const [{ inside }] = values(extensions.get(`${AMD}03${TCB_ARCS[name]}`));
    demand(inside.readUIntBE(0, inside.length) === report[0x180 + byte], `the ${name} level is not the certificate's`);
  }
  const signer = (report[0x48] >> 2) & 7;
  const holder = signer < 2 && extensions.get(AMD + ["04", "05"][signer]);
  demand(holder, "the certificate is not the VCEK or VLEK that the report names");
  const chip = report.subarray(0x1a0, 0x1e0);
  if (signer === 0 && chip.some(Boolean)) {
    const id = [8, 64].includes(holder.length) ? holder : values(holder)[0].inside;
    demand(Buffer.concat([id], 64).equals(chip), "the certificate is for another chip");
  }
}

/** The claims of `parts` as of the Unix time `at`, under a policy's `floors`. Any error is a refusal. */
export async function snpClaims(parts, at, floors) {
  const [report, leafFile, issuersFile] = parts;
  demand(parts.length === 3 && report.length === SIZE, "the evidence is malformed");
  const [leaf, root] = await checkChain(leafFile, issuersFile, at);
  await checkSignature(report, leaf);
  const [version, policy, vmpl, algorithm] = [0, 8, 0x30, 0x34].map((offset) => report.readUInt32LE(offset));
  demand(version >= 2 && version <= 5 && algorithm === 1, "the report's version is unknown");
  demand(!(policy & DEBUG_OR_MIGRATION), "the guest allows debug mode or a migration agent");
  demand(vmpl <= 3, "the host asked for the report");
  const product = ROOTS[root];
  const layout = product === "turin" ? TURIN_TCB_BYTES : TCB_BYTES;
  checkEndorsement(report, leaf, layout);
  const own = floors.filter((floor) => floor.product === product);
  demand(own.length, `the policy names no floor for ${product}`);
  for (const name of Object.keys(TCB_ARCS)) {
    const level = name in layout ? Math.min(report[0x180 + layout[name]], report[0x1f0 + layout[name]]) : 0;
    demand(own.every((floor) => level >= (floor[name] ?? 0)), `the ${name} level is too old, now or at the launch`);
  }
  const bound = report.toString("hex", 0x50, 0x90).replace(/0{64}$/, "");
  return { assurance: "hardware", root, measurement: report.toString("hex", 0x90, 0xc0), bound };
}

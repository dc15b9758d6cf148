// What both pages share. Names come from users, and only ever become text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const PATHS = ["peer", "gdr", "staged", "host", "unobserved"];
const MARKS = { includes_wait: "*", gpu_copies: "+" };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const byId = (id) => document.getElementById(id);
const faint = (...words) => element("p", { className: "faint" }, ...words);
const note = (...words) => element("p", { className: "note" }, ...words);
const line = (className, ...children) => element("div", { className: `line ${className}` }, ...children);
const sum = (rows, amountOf) => rows.reduce((total, row) => total + amountOf(row), 0);
const most = (rows, amountOf) => rows.reduce((found, row) => Math.max(found, amountOf(row)), 0);

// gpupath's own sentences have commands between backticks.
function sentence(text) {
  return element("span", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

// Sizes and times are rounded as in the text report.
function sizeName(bytes) {
  const unit = Math.max(0, Math.min(6, Math.floor(Math.log2(bytes) / 10)));
  const scale = 1024 ** unit;
  return `${(bytes / scale).toFixed(unit && bytes % scale ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`;
}

function timeName(us) {
  const unit = us >= 999500 ? 2 : Number(us >= 999.5);
  const value = us / 1000 ** unit;
  return `${value.toFixed(us && value < 99.95 ? 1 : 0)} ${["\u00b5s", "ms", "s"][unit]}`;
}

const secondsName = (seconds) => timeName(seconds * 1e6);
const rateName = (rate) => (rate < 0.01 ? rate.toPrecision(1) : rate.toFixed(rate < 10 ? 2 : Number(rate < 100)));
const shareName = (share) => `${(100 * share).toFixed(1)}%`;
const countName = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${countName(count)} ${noun}${count === 1 ? "" : "s"}`;

function swatch(hue, label, opacity = 1) {
  return element("span", { className: "keyed" }, element("span", { className: `swatch ${hue}`, style: `opacity: ${opacity}` }), label);
}

// A browser prints only what is unfolded.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});

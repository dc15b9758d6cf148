// What every part of the page shares. Names come from users, and only ever become text nodes.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const UNSEEN_COLOUR = "#c9d1d9";
const COLOURS = { peer: "#2f8f2f", gdr: "#0969da", staged: "#d9730d", host: "#7d8590" };
const FAULT_COLOUR = "#cf222e";
const MARKS = { includes_wait: "*", gpu_copies: "+" };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function addTo(id, ...children) {
  document.getElementById(id).append(...children);
}

function faint(text) {
  return element("p", { className: "faint" }, text);
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${units[unit]}`;
}

const sizeName = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
const timeName = (us) => scaled(us, 1000, ["\u00b5s", "ms", "s"]);
const rateName = (rate) => String(Number(rate.toPrecision(3)));
const countName = (count) => count.toLocaleString("en");
const colourOf = (path) => (path === null ? UNSEEN_COLOUR : COLOURS[path] ?? FAULT_COLOUR);

function ranksName(first, block) {
  const last = Math.min(first + block, report.ranks) - 1;
  return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
}

function swatch(colour, label) {
  const square = element("span", { className: "swatch" });
  square.style.background = colour;
  return element("span", {}, square, label);
}

function legend(paths, ...more) {
  const used = Object.keys(COLOURS).filter((path) => paths.has(path));
  return element("div", { className: "controls" }, ...used.map((path) => swatch(COLOURS[path], path)),
    ...(paths.has(null) ? [swatch(UNSEEN_COLOUR, "unobserved")] : []), ...more);
}

// From faint, at a thousandth of the most, to solid.
function strength(bytes, most) {
  return Math.max(0.15, 1 + (0.85 * Math.log2(bytes / most)) / 10);
}

// A canvas that redraws itself at its width. `describe` gives the words for a point, if any.
function chart(label, heightAt, draw, describe) {
  const canvas = element("canvas", { role: "img", ariaLabel: label });
  const tip = document.getElementById("tip");
  const redraw = () => {
    const width = canvas.clientWidth;
    const height = heightAt(width);
    canvas.style.height = `${height}px`;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    draw(pen, width, height);
  };
  canvas.addEventListener("pointermove", (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 14}px`;
  });
  canvas.addEventListener("pointerleave", () => (tip.hidden = true));
  addEventListener("resize", redraw);
  return { canvas, redraw };
}

function write(pen, text, x, y, align) {
  pen.globalAlpha = 1;
  pen.fillStyle = "#57606a";
  pen.textAlign = align;
  pen.fillText(text, x, y);
}

function fill(pen, colour, alpha, x, y, width, height) {
  pen.globalAlpha = alpha;
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

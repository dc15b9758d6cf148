// What a reader does with a page, and sees in it.
"use strict";

const { execFileSync } = require("node:child_process");

class Reader {
  // `command` is the one that wrote the page, without --html.
  constructor(page, command) {
    Object.assign(this, { page, command });
  }

  json(...options) {
    return JSON.parse(execFileSync(this.command[0], [...this.command.slice(1), ...options, "--json"], { maxBuffer: 1 << 28 }));
  }

  text(selector) {
    return this.page.locator(selector).first().innerText();
  }

  filter() {
    return this.page.inputValue("#filter");
  }

  // Does something that changes the URL, and waits for the page to follow.
  async after(action) {
    await this.page.evaluate(() => {
      globalThis.followed = new Promise((resolve, reject) => {
        addEventListener("hashchange", () => setTimeout(resolve), { once: true });
        setTimeout(() => reject(new Error(`the URL stayed as it was. ${document.getElementById("mistake").textContent}`)), 20000);
      });
    });
    await action();
    await this.page.evaluate(() => globalThis.followed);
  }

  click(selector) {
    return this.after(() => this.page.locator(selector).first().click());
  }

  async submit(words) {
    await this.page.fill("#filter", words);
    await this.page.press("#filter", "Enter");
  }

  async type(words) {
    await this.after(() => this.page.evaluate(() => (location.hash = "elsewhere")));
    await this.after(() => this.submit(words));
  }

  // The exact values in a table, by key. It turns up to so many pages.
  rows(name, pages = 1) {
    return this.page.locator(`[data-table=${name}]`).evaluate((node, most) => {
      const keys = [...node.querySelectorAll("th")].map((heading) => heading.dataset.key);
      const [back, next] = node.querySelectorAll(".pager button");
      const valueOf = (cell) => cell.querySelector("data")?.value ?? null;
      const rows = [];
      for (let page = 1; ; page++) {
        for (const row of node.querySelectorAll("tbody tr"))
          rows.push(Object.fromEntries(keys.map((key, index) => [key, valueOf(row.children[index])])));
        if (next.disabled || page === most) break;
        next.click();
      }
      while (!back.disabled) back.click();
      return rows;
    }, pages);
  }

  async values(name, key, pages = 1) {
    return [...new Set((await this.rows(name, pages)).map((row) => row[key]))].sort();
  }

  // How many rows a table has on all its pages.
  async count(name) {
    const position = await this.page.locator(`[data-table=${name}] .position`).textContent();
    return Number(position.split(" of ")[1].replaceAll(",", ""));
  }

  lanes() {
    return this.page.locator("#lanes svg a text").allTextContents();
  }

  // The middle of an element, or another place in it, given as shares of its size.
  async point(selector, across = 0.5, down = 0.5) {
    await this.page.locator(selector).first().evaluate((node) => node.scrollIntoView({ block: "center" }));
    const { x, y, width, height } = await this.page.locator(selector).first().evaluate((node) => node.getBoundingClientRect().toJSON());
    return [x + across * width, y + down * height];
  }

  async drag(selector, from, to) {
    await this.page.mouse.move(...(await this.point(selector, ...from)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await this.point(selector, ...to)));
    await this.after(() => this.page.mouse.up());
  }

  async picture(name, fullPage = true) {
    if (process.env.PAGE_PICTURES) await this.page.screenshot({ path: `${process.env.PAGE_PICTURES}/${name}.png`, fullPage });
  }

  // Of the page's own thread, since other tests share the machine.
  async cpuSeconds(action) {
    const session = await this.page.context().newCDPSession(this.page);
    const now = async () => (await session.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;
    await session.send("Performance.enable", { timeDomain: "threadTicks" });
    await action();
    await this.page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
    const seconds = await now();
    await session.detach();
    return seconds;
  }
}

module.exports = { Reader };

// The drawing of the worst node that is selected. gpupath has escaped every name in it.

function nodeDrawing() {
  const drawings = new Map(data.drawings.map(({ host, lines }) => [host, lines]));
  const hosts = report.nodes.map((row) => row.host).filter((host) => drawings.has(host));
  const choice = element("select", { onchange: () => select({ node: choice.value }) }, ...hosts.map((value) => element("option", { value }, value)));
  const controls = line("", element("label", {}, "Node ", choice), faint("The worst is first."));
  const frame = element("div", { className: "machine scroll" });
  const remark = faint();
  byId("drawing").append(controls, frame, remark);

  // A subject is a device, "GPU0-GPU1" for the NVLink between two, or "GPU0-" for those to a switch.
  function changeFor(host, subject) {
    const ranksOn = (gpu) => report.by_rank.filter((row) => row.host === host && row.gpu === gpu).map((row) => row.rank);
    const [near, far] = subject.split("-");
    if (near.startsWith("NIC")) return WORDS.link.includes(near) ? { node: host, link: near } : null;
    const links = WORDS.link.filter((known) => known.startsWith("NV"));
    if (!ranksOn(near).length || (far !== undefined && !links.length)) return null;
    return { node: host, gpu: near, ...(far === undefined ? {} : { link: links }), ...(far && ranksOn(far).length ? { peer: ranksOn(far) } : {}) };
  }

  return (view) => {
    const host = view.worst.nodes.find((row) => drawings.has(row.host))?.host;
    controls.hidden = !hosts.length;
    choice.value = host ?? "";
    frame.replaceChildren();
    remark.textContent = !data.drawing_count ? "These receipts describe no machine: a rank records its own when it first has a device buffer."
      : data.drawing_count > drawings.size ? `The page can draw the worst ${countName(drawings.size)} of the ${countName(data.drawing_count)} nodes.`
        : host === undefined ? "No node that is selected has described its machine." : "";
    if (host === undefined) return;
    const text = drawings.get(host).map((index) => data.drawing_lines[index]).join("\n");
    const picture = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    const chosen = view.byRank ? view.worst.ranks.filter((row) => row.host === host).map((row) => row.gpu) : [];
    for (const part of picture.querySelectorAll("[data-subject]")) {
      const subject = part.getAttribute("data-subject");
      const change = changeFor(host, subject);
      part.classList.toggle("chosen", chosen.includes(subject));
      if (change) part.replaceWith(shapeLink(change, subject, part.cloneNode()));
    }
    frame.append(picture);
    // Where it does not fit, the devices matter more than the sockets.
    requestAnimationFrame(() => (frame.scrollLeft = picture.querySelector(".gpu")?.x.baseVal.value - 8));
  };
}

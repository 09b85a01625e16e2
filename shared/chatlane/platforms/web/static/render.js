// Builds a message's elements. Text only ever becomes text nodes.
import { call } from "./server.js";

const TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };
const BLOCKS = new Set(["pre", "quote", "table"]);
const PICTURES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);
const LIST_MARKER = /^( *)([•◦▪]|\d{1,9}[.)]) /;
const ADDRESS = /(https?:\/\/[^\s<>"]*[^\s<>".,;:!?)\]'])/;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

export function icon(name) {
  const svg = document.querySelector("#send svg").cloneNode(true);
  svg.firstChild.setAttribute("href", `#i-${name}`);
  return svg;
}

function link(href, ...children) {
  return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

function textOf(nodes) {
  return nodes.map((node) => (typeof node === "string" ? node : textOf(node.children ?? []))).join("");
}

function inline(node) {
  if (typeof node === "string") {
    return element("span", {}, ...node.split(ADDRESS).map((part, i) => (i % 2 ? link(part, part) : part)));
  }
  if (node.style === "link") return link(node.detail, textOf(node.children));
  if (node.style === "code") return element("code", {}, textOf(node.children));
  if (node.style === "spoiler") {
    const properties = { className: "spoiler", tabIndex: 0, title: "Spoiler" };
    return element("span", properties, element("span", {}, ...node.children.map(inline)));
  }
  return element(TAGS[node.style] ?? "span", {}, ...node.children.map(inline));
}

function block(node) {
  if (node.style === "quote") return element("blockquote", {}, ...paragraphs(node.children));
  if (node.style === "pre") {
    const code = textOf(node.children);
    const copy = element("button", { className: "quiet", hidden: !navigator.clipboard }, "Copy");
    copy.onclick = () => navigator.clipboard.writeText(code).then(() => (copy.textContent = "Copied"));
    const caption = element("figcaption", {}, node.detail || "text", copy);
    return element("figure", {}, caption, element("pre", { tabIndex: 0 }, code));
  }
  const rows = node.rows.map((cells, row) => {
    const cell = (nodes, column) =>
      element(row ? "td" : "th", { className: node.alignments[column] }, ...nodes.map(inline));
    return element("tr", {}, ...cells.map(cell));
  });
  return element("div", { className: "table", tabIndex: 0 }, element("table", {}, ...rows));
}

// Each line is an element, so that a list item's text can hang beside its marker.
export function paragraphs(nodes) {
  const made = [];
  let line = null;
  let breaks = 0;
  function add(node) {
    if (!line) {
      made.push((line = element("p", { dir: "auto", className: breaks > 1 ? "spaced" : "" })));
      const item = typeof node === "string" && LIST_MARKER.exec(node);
      if (item) {
        line.classList.add("item");
        line.style.setProperty("--depth", Math.floor(item[1].length / 3));
        line.append(element("span", { className: "marker" }, `${item[2]} `));
        node = node.slice(item[0].length);
      }
    }
    line.append(inline(node));
    breaks = 0;
  }
  for (const node of nodes) {
    if (BLOCKS.has(node.style)) {
      made.push(block(node));
      line = null;
    } else if (typeof node !== "string") {
      add(node);
    } else {
      node.split("\n").forEach((text, i) => {
        if (i) [line, breaks] = [null, breaks + 1];
        if (text) add(text);
      });
    }
  }
  return made;
}

export function lengthOf(nodes) {
  return textOf(nodes).length;
}

// The first `count` characters, for showing a draft bit by bit.
export function startOf(nodes, count) {
  const kept = [];
  for (const node of nodes) {
    if (count <= 0) break;
    if (typeof node === "string") kept.push(node.slice(0, count).replace(/[\ud800-\udbff]$/, ""));
    else kept.push(node.children ? { ...node, children: startOf(node.children, count) } : node);
    count -= lengthOf([node]);
  }
  return kept;
}

export function fileChip(file, properties = {}) {
  const size = file.size < 2 ** 20 ? `${Math.ceil(file.size / 1024)} kB` : `${(file.size / 2 ** 20).toFixed(1)} MB`;
  const name = element("span", {}, file.name || "file");
  return element("button", { type: "button", className: "file", ...properties }, icon("file"), name, element("small", {}, size));
}

// Any file but a picture is only ever saved, since one that opened here could run as this page.
export function storedFile(file) {
  const isPicture = PICTURES.has(file.mime);
  const chip = fileChip(file);
  let address;
  async function load() {
    try {
      const content = await (await call(`files/${file.id}`)).blob();
      address = URL.createObjectURL(new Blob([content], { type: isPicture ? file.mime : "application/octet-stream" }));
    } catch (error) {
      chip.lastChild.textContent = error.code === "not_found" ? "expired" : "try again";
    }
  }
  chip.onclick = async () => {
    if (!address) await load();
    if (address) element("a", { href: address, download: file.name }).click();
  };
  if (isPicture) {
    load().then(() => {
      if (!address) return;
      const picture = element("img", { src: address, alt: file.name });
      picture.onload = () => {
        chip.className = "picture";
        chip.replaceChildren(picture);
      };
    });
  }
  return chip;
}
